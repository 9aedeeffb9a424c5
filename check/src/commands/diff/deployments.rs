//! Which environment of a root in the base is which in the head.

use tfchurn_project::revisions::Changes;
use tfchurn_project::{Environment, RootModule};
use tfchurn_sim::diagnostic::Diagnostic;

use super::variants::Variant;

/// The environments of one root, in both versions.
#[derive(Default)]
pub struct Deployments {
    /// Those of the base, each with whether the head still has it.
    pub earlier: Vec<(Variant, bool)>,
    /// Those that only the head has.
    pub new: Vec<Variant>,
}

impl Deployments {
    /// `changes` are given if a variables file may have changed.
    pub fn of(
        base: Option<&RootModule>,
        head: Option<&RootModule>,
        changes: Option<&Changes>,
    ) -> Result<Deployments, Diagnostic> {
        if base.is_some_and(|it| it.given.state.is_some()) {
            let earlier = vec![(Variant::new([None, None], false), head.is_some())];
            return Ok(Deployments { earlier, new: Vec::new() });
        }
        let [old, new] = [base, head].map(|it| it.map(RootModule::deployments).transpose());
        let (old, new) = (old?.unwrap_or_default(), new?.unwrap_or_default());
        let mut earlier =
            base.map(|it| matched(it, head, &old, &new)).transpose()?.unwrap_or_default();
        let is_new = |own: &&Option<Environment>| {
            (base.is_none() || own.is_some())
                && earlier.iter().all(|it| name(&it.0.environments[1]) != name(own) || !it.1)
        };
        let is_deployed = head.is_some_and(|it| it.role.is_deployed());
        let added = new
            .iter()
            .filter(is_new)
            .filter(|_| is_deployed)
            .map(|it| Variant::new([None, it.clone()], false))
            .collect();
        // A file that sets some of its variables may be for it, and so is tried once it changes.
        if let Some(((base, head), changes)) =
            base.filter(|it| !it.has_chosen_file).zip(head).zip(changes)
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
            earlier
                .extend(changed.map(|it| (Variant::new([Some(it.clone()), Some(it)], true), true)));
        }
        Ok(Deployments { earlier, new: added })
    }
}

fn name(environment: &Option<Environment>) -> Option<&String> {
    environment.as_ref().map(|it| &it.name)
}

fn matched(
    base: &RootModule,
    head: Option<&RootModule>,
    old: &[Option<Environment>],
    new: &[Option<Environment>],
) -> Result<Vec<(Variant, bool)>, Diagnostic> {
    let has_declared = !base.declared_environments()?.is_empty();
    let counterpart = |own: &Option<Environment>, all: &[Option<Environment>]| {
        all.iter().find(|it| name(it) == name(own)).cloned()
    };
    let added = Vec::from_iter(new.iter().filter(|it| counterpart(it, old).is_none()));
    let variant = |own: &Option<Environment>| {
        // Values may move between the folder's own files and those of an environment.
        let moved = match added[..] {
            [only] if only.is_none() != own.is_none() && old.len() == new.len() => {
                Some(only.clone())
            }
            _ => (own.is_none() && head.is_some()).then_some(None),
        };
        // A file that no longer fits it as well as it did is still there to be passed.
        let stays = |it: &&Environment| {
            head.is_some_and(|head| {
                !has_declared
                    && it
                        .var_files
                        .iter()
                        .all(|file| head.project.vfs.unrecorded().is_file(&head.home().join(file)))
            })
        };
        let later = counterpart(own, new)
            .or_else(|| own.as_ref().filter(stays).cloned().map(Some))
            .or(moved);
        (Variant::new([own.clone(), later.clone().flatten()], false), later.is_some())
    };
    Ok(old.iter().map(variant).collect())
}
