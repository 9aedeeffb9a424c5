//! Pairs the environments of a root in the base with its environments in the head.

use tfchurn_project::revisions::ChangedPaths;
use tfchurn_project::{Environment, RootModule};
use tfchurn_sim::diagnostic::Diagnostic;

use super::variants::DeploymentVariant;

/// The environments of one root, in both versions.
#[derive(Default)]
pub struct Deployments {
    /// The environments of the base.
    pub in_base: Vec<BaseVariant>,
    /// The environments that only the head has.
    pub new: Vec<DeploymentVariant>,
}

/// An environment of the base.
pub struct BaseVariant {
    pub variant: DeploymentVariant,
    /// Whether the head still has the environment.
    pub is_kept: bool,
}

impl Deployments {
    /// Pairs the environments of `base` and `head`. `changes` is needed only if a variables file may
    /// have changed.
    pub fn of(
        base: Option<&RootModule>,
        head: Option<&RootModule>,
        changes: Option<&ChangedPaths>,
    ) -> Result<Deployments, Diagnostic> {
        if base.is_some_and(|it| it.given.state.is_some()) {
            let variant = DeploymentVariant::new([None, None], false);
            let in_base = vec![BaseVariant { variant, is_kept: head.is_some() }];
            return Ok(Deployments { in_base, new: Vec::new() });
        }
        let [old, new] = [base, head].map(|it| it.map(RootModule::deployments).transpose());
        let (old, new) = (old?.unwrap_or_default(), new?.unwrap_or_default());
        let mut in_base =
            base.map(|it| matched(it, head, &old, &new)).transpose()?.unwrap_or_default();
        let is_new = |environment: &&Option<Environment>| {
            (base.is_none() || environment.is_some())
                && in_base
                    .iter()
                    .all(|it| name(&it.variant.environments[1]) != name(environment) || !it.is_kept)
        };
        let is_deployed = head.is_some_and(|it| it.role.is_deployed());
        let added = new
            .iter()
            .filter(is_new)
            .filter(|_| is_deployed)
            .map(|it| DeploymentVariant::new([None, it.clone()], false))
            .collect();
        // Some variables files are not known to belong to this root, but set some of its variables. If
        // such a file changed, compare it as an assumed environment.
        if let Some(((base, head), changes)) =
            base.filter(|it| !it.has_explicit_value_set).zip(head).zip(changes)
        {
            let is_changed = |it: &Environment| {
                it.var_files
                    .iter()
                    .any(|file| changes.differs(&head.project.vfs.real(&head.home().join(file))))
            };
            let (before, mut doubtful) =
                (base.possible_deployments()?, head.possible_deployments()?);
            doubtful.retain(|it| !new.contains(it) && !old.contains(it) && before.contains(it));
            let changed = doubtful.into_iter().flatten().filter(is_changed);
            in_base.extend(changed.map(|it| BaseVariant {
                variant: DeploymentVariant::new([Some(it.clone()), Some(it)], true),
                is_kept: true,
            }));
        }
        Ok(Deployments { in_base, new: added })
    }
}

fn name(environment: &Option<Environment>) -> Option<&String> {
    environment.as_ref().map(|it| &it.name)
}

/// Pairs each `old` environment with its counterpart in `new`, if it has one.
fn matched(
    base: &RootModule,
    head: Option<&RootModule>,
    old: &[Option<Environment>],
    new: &[Option<Environment>],
) -> Result<Vec<BaseVariant>, Diagnostic> {
    let has_declared = !base.declared_environments()?.is_empty();
    let counterpart = |environment: &Option<Environment>, all: &[Option<Environment>]| {
        all.iter().find(|it| name(it) == name(environment)).cloned()
    };
    let added = Vec::from_iter(new.iter().filter(|it| counterpart(it, old).is_none()));
    let variant = |environment: &Option<Environment>| {
        // A root may go from its default values to one named environment, or back. That is treated as
        // the same deployment.
        let moved = match added[..] {
            [only] if only.is_none() != environment.is_none() && old.len() == new.len() => {
                Some(only.clone())
            }
            _ => (environment.is_none() && head.is_some()).then_some(None),
        };
        // The head may not list this environment, because its files fit the head's variables less well.
        // If the files still exist, the user can still pass them, so the environment is kept.
        let stays = |it: &&Environment| {
            head.is_some_and(|head| {
                !has_declared
                    && it
                        .var_files
                        .iter()
                        .all(|file| head.project.vfs.unrecorded().is_file(&head.home().join(file)))
            })
        };
        let later = counterpart(environment, new)
            .or_else(|| environment.as_ref().filter(stays).cloned().map(Some))
            .or(moved);
        BaseVariant {
            variant: DeploymentVariant::new([environment.clone(), later.clone().flatten()], false),
            is_kept: later.is_some(),
        }
    };
    Ok(old.iter().map(variant).collect())
}
