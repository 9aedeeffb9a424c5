use std::collections::BTreeSet;
use std::path::Path;

use tfchurn_check::{Options, Report, check, check_since, check_tree, mend_check};
use tfchurn_oracles::wording::counted;
use tfchurn_project::files::write_folder;
use tfchurn_project::revisions::Revisions;
use tfchurn_project::{CaseFolder, Given};
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

use super::{Outcome, reporting};
use crate::args::{Check, Scope};
use crate::progress::Meter;
use crate::render;

pub fn run(args: &Check, given: Given) -> Outcome {
    reporting::run(&args.scope, given, |options, meter| {
        let options = Options {
            append_only: args.append_only.iter().map(Into::into).collect(),
            vanishes: args.vanish,
            seed: args.seed,
            scenarios: args.scenarios,
            saves: args.save.is_some(),
            ..options
        };
        let mending = if args.scope.fix {
            let (top, given) = own_case(&args.scope, options.given.clone())?;
            mend_check(&top, &Options { given, ..options }, meter, |it| {
                search(args, it.clone(), meter)
            })?
        } else {
            search(args, options, meter)?.into()
        };
        args.save.iter().try_for_each(|into| save(&mending.report, into))?;
        Ok(mending)
    })
}

/// The code, and `given` with what a case file in the folder adds.
fn own_case(scope: &Scope, given: Given) -> Result<(Folder, Given), Diagnostic> {
    match scope.recursive {
        true => Ok((Folder::on_disk(&scope.dir), given)),
        false => {
            CaseFolder::on_disk(&scope.dir)?.root_module(given, scope.loading.checkouts.as_deref())
        }
    }
}

fn search(
    Check { scope, base, .. }: &Check,
    options: Options,
    meter: &Meter,
) -> Result<Report, Diagnostic> {
    let checkouts = scope.loading.checkouts.as_deref();
    if let Some(base) = base {
        return check_since(
            &Revisions::open(base, None, &scope.dir, checkouts)?,
            scope.recursive,
            &options,
            meter,
        );
    }
    if scope.recursive {
        return check_tree(&scope.dir, &options, meter);
    }
    let (code, given) = own_case(scope, options.given)?;
    check(code, &Options { given, ..options }, meter)
}

fn save(report: &Report, into: &Path) -> Result<(), Diagnostic> {
    let mut taken = BTreeSet::new();
    for case in &report.cases {
        let mut names = std::iter::once(case.name.clone())
            .chain((2..).map(|number| format!("{}-{number}", case.name)));
        let name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
        write_folder(
            &into.join(name),
            case.files(render::edits::sentence(&case.edit, &case.effect)),
        )?;
    }
    render::notice(&format!("saved {} in `{}`", counted(taken.len(), "case"), into.display()));
    Ok(())
}
