use std::path::Path;

use tfchurn_check::why::why;
use tfchurn_project::files::read_named;
use tfchurn_project::{Given, Project};
use tfchurn_sim::{format, limits};

use super::{Outcome, announce, status};
use crate::args::{Why, WhyFormat};
use crate::output::Output;
use crate::render::{account, json, markdown};

pub fn run(args: &Why, given: Given) -> Outcome {
    let is_piped = args.plan == Path::new("-");
    let path = if is_piped { Path::new("standard input") } else { &args.plan };
    let text = match is_piped {
        true => format::decode(path, format::read_all(std::io::stdin(), limits::STATE_BYTES))?,
        false => read_named(path, limits::STATE_BYTES)?,
    };
    let given = Given { semantics: args.releases.list(), ..given };
    let account = why(&Project::open(&args.dir), (path, &text), &given)?;
    announce(std::slice::from_ref(&account.semantics));
    let text = match args.format {
        WhyFormat::Text => account::text(&account),
        WhyFormat::Json => json::why(&account, &args.dir),
        WhyFormat::Markdown => markdown::why(&account),
    };
    Ok(Output {
        text,
        status: status(account.replacements.iter().any(|it| it.verdict.is_avoidable()), false),
    })
}
