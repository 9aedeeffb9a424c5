//! `tfchurn check`: tries edits to the inputs of one or more folders, and reports the findings.
use std::collections::BTreeSet;
use std::path::Path;

use tfchurn_check::{
    Options, Report, check, check_since, check_tree, fetch_reached_modules, fix_check, with_modules,
};
use tfchurn_oracles::wording::counted;
use tfchurn_project::revisions::Revisions;
use tfchurn_project::writing::write_folder;
use tfchurn_project::{Project, RootOptions};
use tfchurn_sim::diagnostic::Diagnostic;

use super::{CommandResult, reporting};
use crate::args::CheckArgs;
use crate::progress::Timed;
use crate::render;

pub fn run(args: &CheckArgs, given: RootOptions) -> CommandResult {
    reporting::run(
        &args.scope,
        given,
        |it| !it.ran_without_errors(),
        |opener, options, meter| {
            let options = Options {
                append_only: args.append_only.iter().map(Into::into).collect(),
                tries_external_deletes: args.vanish,
                seed: args.seed,
                scenarios: args.scenarios,
                saves_cases: args.save.is_some(),
                allows_breaking_fixes: args.breaking,
                ..options
            };
            let is_recursive = args.scope.recursive;
            let project = &match &args.base {
                Some(base) if args.scope.network.fetch => {
                    fetch_reached_modules(
                        || Revisions::open(base, None, &opener.open()),
                        is_recursive,
                        &options,
                    )?;
                    opener.open()
                }
                _ => with_modules(|| opener.open(), is_recursive, &options),
            };
            let fixes = if args.scope.fix {
                fix_check(project, &options, meter, |project, it| search(args, project, it, meter))?
            } else {
                search(args, project, &options, meter)?.into()
            };
            args.save.iter().try_for_each(|into| save(&fixes.report, into))?;
            Ok(fixes)
        },
    )
}

fn search(
    CheckArgs { scope, base, .. }: &CheckArgs,
    project: &Project,
    options: &Options,
    meter: &Timed,
) -> Result<Report, Diagnostic> {
    match base {
        Some(base) => {
            let revisions = Revisions::open(base, None, project)?;
            check_since(&revisions, scope.recursive, options, meter)
        }
        None if scope.recursive => check_tree(project, options, meter),
        None => check(project, options, meter),
    }
}

/// Writes each saved case to a folder under `into`. Duplicate names get a number.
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
