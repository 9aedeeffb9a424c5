use std::path::Path;

use tfchurn_check::why::why;
use tfchurn_project::Given;
use tfchurn_sim::config::Folder;
use tfchurn_sim::{format, limits};

use super::{Outcome, announce, status};
use crate::args::{Why, WhyFormat};
use crate::output::Output;
use crate::render::{account, json, markdown};

pub fn run(args: &Why, given: Given) -> Outcome {
    let (path, bytes) = match args.plan == Path::new("-") {
        true => {
            (Path::new("standard input"), format::read_all(std::io::stdin(), limits::STATE_BYTES))
        }
        false => (&*args.plan, format::read_bytes(&args.plan, limits::STATE_BYTES)),
    };
    let (text, given) =
        (format::decode(path, bytes)?, Given { semantics: args.releases.list(), ..given });
    let account = why(Folder::on_disk(&args.dir), (path, &text), &given)?;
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
