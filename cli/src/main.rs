//! The `tfchurn` binary. It parses the arguments, runs one command and prints the result.

mod args;
mod commands;
mod output;
mod profile;
mod progress;
mod render;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use output::{Output, Status};
use tfchurn_sim::diagnostic::Diagnostic;

/// Faster than the system allocator for a search, which allocates and frees many small values.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Enough stack to evaluate the most deeply nested expression that the simulator's limits allow.
const STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    let matches =
        args::Cli::command().try_get_matches_from(args::with_terraform_flags(std::env::args_os()));
    let (cli, matches) =
        match matches.and_then(|matches| Ok((args::Cli::from_arg_matches(&matches)?, matches))) {
            Ok(parsed) => parsed,
            Err(usage) => {
                _ = usage.print();
                return ExitCode::from(u8::from(usage.use_stderr()));
            }
        };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(cli.jobs.map_or(0, usize::from))
        .stack_size(STACK_BYTES)
        .build();
    let outcome = pool
        .map_err(Diagnostic::new)
        .and_then(|pool| pool.install(|| commands::run(cli.command, &matches)));
    let status = outcome.and_then(print).unwrap_or_else(|failure| {
        render::write_stderr(&render::snippet::failure(&failure));
        Status::Error
    });
    ExitCode::from(status as u8)
}

fn print(output: Output) -> Result<Status, Diagnostic> {
    let mut stdout = anstream::stdout();
    match stdout.write_all(output.text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write the results: {error}")))
        }
        _ => Ok(output.status),
    }
}
