//! `tfchurn why`: explains each replacement in a real saved plan.
use std::path::Path;

use tfchurn_check::why::why;
use tfchurn_project::RootOptions;
use tfchurn_project::files::read_output;
use tfchurn_sim::{format, limits};

use super::remote::Opener;
use super::{CommandResult, announce, status};
use crate::args::{WhyArgs, WhyFormat};
use crate::output::Output;
use crate::render::{account, json, markdown};

pub fn run(args: &WhyArgs, given: RootOptions) -> CommandResult {
    let is_piped = args.plan == Path::new("-");
    let path = if is_piped { Path::new("standard input") } else { &args.plan };
    let text = match is_piped {
        true => {
            format::decode_output(path, format::read_all(std::io::stdin(), limits::STATE_BYTES))?
        }
        false => read_output(path)?,
    };
    let given = RootOptions { semantics: args.releases.list(), ..given };
    let opener =
        Opener::new(&args.dir, args.network.fetch, args.loading.checkouts.as_ref(), &given)?;
    let explanation = why(&opener.open_root(&given), (path, &text), &given)?;
    announce(std::slice::from_ref(&explanation.semantics));
    let text = match args.format {
        WhyFormat::Text => account::text(&explanation),
        WhyFormat::Json => json::why(&explanation, &args.dir),
        WhyFormat::Markdown => markdown::why(&explanation),
    };
    Ok(Output {
        text,
        status: status(explanation.replacements.iter().any(|it| it.verdict.is_avoidable()), false),
    })
}
