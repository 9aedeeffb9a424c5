//! Applies both versions of each generated repository with real Terraform and Terragrunt, and compares
//! what they destroy with what `diff` reports.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use serde_json::Value as Json;

use super::files::{PLAIN, Style, holder};
use super::model::{Layout, Origin, Repository};
use super::{Case, assert_mostly_complete};
use crate::dice::seeds;
use crate::real::engine;
use crate::terragrunt::real_terragrunt;
use crate::{finish, git, write};

fn run(command: &mut Command) {
    let run = finish(command);
    assert_eq!(run.status, 0, "{command:?}: {}{}", run.out, run.err);
}

/// Applies one root in one environment under `top/repository`, and returns its state file.
fn apply(
    style: Style,
    top: &Path,
    (at, layout): (usize, Layout),
    environment: &str,
) -> std::path::PathBuf {
    let (home, token) =
        (style.home(at, layout, environment), format!("TF_VAR_{}", style.variable("token")));
    let folder = top.join("repository").join(&home);
    if let Some(unit) = home.strip_prefix("live/") {
        _ = std::fs::remove_dir_all(folder.join(".terragrunt-cache"));
        run(real_terragrunt(&folder, "apply -auto-approve")
            .env(token, "t")
            .env("STAGE", environment));
        return top.join("states").join(unit).join(format!("{environment}.tfstate"));
    }
    let terraform = |arguments: &[&str]| {
        let mut command = Command::new(engine().join("bin/terraform"));
        command
            .current_dir(&folder)
            .env_clear()
            .env("CHECKPOINT_DISABLE", "1")
            .env("HOME", top)
            .env("PATH", "/usr/bin:/bin");
        command.env(&token, "t").args(arguments);
        command
    };
    run(&mut terraform(&["init"]));
    let state = top.join(format!("{at}-{environment}.tfstate"));
    let mut apply = terraform(&["apply", "-auto-approve", &format!("-state={}", state.display())]);
    apply.args(style.variable_file(at, layout, environment).map(|it| format!("-var-file={it}")));
    match layout {
        Layout::Workspaces => apply.env("TF_WORKSPACE", environment),
        Layout::Flag { .. } => apply.arg(format!("-var={}={environment}", style.variable("stage"))),
        _ => &mut apply,
    };
    run(&mut apply);
    state
}

/// Applies all of `repository`, and returns each instance's id by its root, environment and address.
fn deploy(
    repository: &Repository,
    style: Style,
    top: &Path,
) -> BTreeMap<(usize, &'static str, String), Json> {
    let mut ids = BTreeMap::new();
    for (at, root) in repository.roots.iter().enumerate() {
        for &environment in root.layout.environments() {
            for other in root.resources.iter().filter(|it| it.origin == Origin::Dependency) {
                let folder = top.join(format!(
                    "repository/{}-r{}",
                    style.home(at, root.layout, environment),
                    other.id
                ));
                run(real_terragrunt(&folder, "apply -auto-approve").env("STAGE", environment));
            }
            let file = apply(style, top, (at, root.layout), environment);
            let state: Json = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
            for resource in state["resources"].as_array().unwrap() {
                let module =
                    resource["module"].as_str().map(|it| format!("{it}.")).unwrap_or_default();
                for instance in resource["instances"].as_array().unwrap() {
                    let key =
                        instance.get("index_key").map(|it| format!("[{it}]")).unwrap_or_default();
                    let address = format!(
                        "{module}terraform_data.{}{key}",
                        resource["name"].as_str().unwrap()
                    );
                    ids.insert((at, environment, address), instance["attributes"]["id"].clone());
                }
            }
        }
    }
    ids
}

/// A repository with a tag for each value that its module can give.
fn remote() -> tempfile::TempDir {
    let top = tempfile::tempdir().unwrap();
    git(&top, "init -q -b main");
    for tag in ["ash", "oak"] {
        write(&top, &[("main.tf", &holder(tag))]);
        ["add -A", "commit -qm version", &format!("tag {tag}")]
            .iter()
            .for_each(|it| drop(git(&top, it)));
    }
    top
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn nothing_that_real_binaries_destroy_is_called_harmless() {
    let remote = remote();
    let address = format!("git::file://{}", remote.path().display());
    let style = Style { remote: &address, ..PLAIN };
    let judge = |case: Case| {
        let (top, [old, new]) = (tempfile::tempdir().unwrap(), &case.versions);
        let folder = top.path().join("repository");
        write(
            &folder,
            &Vec::from_iter(style.files(old).all.iter().map(|(path, text)| (&**path, &**text))),
        );
        let before = deploy(old, style, top.path());
        case.change(style, &folder);
        let after = deploy(new, style, top.path());
        let destroyed = Vec::from_iter(
            before.into_iter().filter(|(place, id)| after.get(place) != Some(id)).map(|it| it.0),
        );
        // Check the model that the quick test relies on. It omits the modules that only supply a value.
        let modelled = destroyed.iter().filter(|it| !it.2.starts_with("module.v")).cloned();
        assert_eq!(Vec::from_iter(modelled), old.destroyed_by(new), "seed {}", case.seed);
        let unchecked = case.judge(style, &destroyed);
        (case, unchecked)
    };
    assert_mostly_complete(
        &seeds(12).into_par_iter().map(Case::new).map(judge).collect::<Vec<_>>(),
    );
}
