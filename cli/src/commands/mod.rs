//! One file for each command, which calls the library crates and renders their result.

mod against;
mod asking;
mod check;
mod diff;
mod explain;
mod fuzz;
mod learn;
mod plan;
mod remote;
mod replay;
mod reporting;
mod why;

use std::sync::Arc;

use clap::{ArgMatches, CommandFactory};
use tfchurn_project::RootOptions;
use tfchurn_project::files::read_named;
use tfchurn_sim::config::LoadOptions;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::provider::Knowledge;
use tfchurn_sim::semantics::NamedSemantics;
use tfchurn_sim::value::Text;
use tfchurn_sim::{format, limits};

use crate::args::{self, Cli, Command, Loading};
use crate::output::{Output, Status};
use crate::{progress, render};

type CommandResult = Result<Output, Diagnostic>;

pub fn run(command: Command, matches: &ArgMatches) -> CommandResult {
    let command_matches =
        matches.subcommand().map_or(matches, |(_, command_matches)| command_matches);
    match command {
        Command::Check(args) => {
            check::run(&args, root_options(&args.scope.loading, command_matches)?)
        }
        Command::Diff(args) => {
            diff::run(&args, root_options(&args.scope.loading, command_matches)?)
        }
        Command::Plan(args) => plan::run(&args, root_options(&args.loading, command_matches)?),
        Command::Why(args) => why::run(&args, root_options(&args.loading, command_matches)?),
        Command::Learn(args) => learn::run(&args),
        Command::RunProviders(args) => asking::run(&args),
        Command::Fuzz(args) => fuzz::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Explain { name } => explain::run(name.as_deref()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tfchurn", &mut script);
            Ok(Output { text: String::from_utf8_lossy(&script).into(), status: Status::Clean })
        }
    }
}

/// Collects what the command line and the process environment give to a root module.
fn root_options(loading: &Loading, matches: &ArgMatches) -> Result<RootOptions, Diagnostic> {
    Ok(RootOptions {
        variables: args::variable_sources(matches).map_err(Diagnostic::new)?,
        process_environment: Arc::new(process_variables().collect()),
        workspace: workspace(),
        load: loading.options()?,
        ..RootOptions::default()
    })
}

fn process_variables() -> impl Iterator<Item = (Text, Text)> {
    std::env::vars_os()
        .filter_map(|(name, text)| Some((name.to_str()?.into(), text.to_str()?.into())))
}

fn workspace() -> Option<Text> {
    std::env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty()).map(Into::into)
}

fn data_folder() -> Option<std::path::PathBuf> {
    std::env::var_os("TF_DATA_DIR").filter(|it| !it.is_empty()).map(Into::into)
}

impl Loading {
    fn options(&self) -> Result<LoadOptions, Diagnostic> {
        let mut knowledge = Knowledge::default();
        for path in &self.facts {
            knowledge.add_facts(format::from_json(path, &read_named(path, limits::FILE_BYTES)?)?);
        }
        for path in &self.provider_schema {
            let added = knowledge.add_schemas(&read_named(path, limits::STATE_BYTES)?);
            added.map_err(|why| {
                Diagnostic::new(format!("cannot read `{}`: {why}", path.display()))
            })?;
        }
        let data_folder = data_folder();
        Ok(LoadOptions {
            knowledge: Arc::new(knowledge),
            tf_data_dir: data_folder,
            ..LoadOptions::default()
        })
    }
}

/// Prints the notice of each semantics that has one, such as a version newer than any we know.
fn announce(semantics: &[NamedSemantics]) {
    semantics.iter().filter_map(|named| named.notice.as_deref()).for_each(render::notice);
}

/// Chooses the exit status. An interrupted run never exits 0.
fn status(has_findings: bool, has_errors: bool) -> Status {
    match (has_findings, has_errors || progress::is_interrupted()) {
        (true, _) => Status::Findings,
        (false, true) => Status::Error,
        (false, false) => Status::Clean,
    }
}
