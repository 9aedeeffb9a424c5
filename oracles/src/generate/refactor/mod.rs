//! Generates refactorings: cases whose code changes between steps, by renames, new keys, `moved`
//! blocks and the like.

mod code;

use std::collections::{BTreeMap, BTreeSet};

use code::{CodeResource, FILES, Keying, RefactoredCode, RefactoringBlock};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::{Feature, Features};
use tfchurn_sim::value::Value;

use super::Audience;
use super::genome::{RefactorGene, RevisionGene};

/// An edit that a refactoring case makes, or a language feature that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RefactorTrait {
    /// A resource's trigger changes, which replaces it.
    NewVersion,
    /// A resource is renamed.
    Rename,
    /// A resource switches to `count`, or from `count` to `for_each`.
    NewKeys,
    /// A resource is deleted from the code.
    Drop,
    /// A resource is added with an `import` block.
    Import,
    /// A dependency between two resources changes direction.
    ReverseDependency,
    /// `create_before_destroy` is turned on or off.
    SwitchCreateFirst,
    /// The inner module call is renamed.
    RenameModule,
    /// The inner module call gains or loses `count = 1`.
    CountModule,
    /// The keys of the outer module call change.
    ChangeEnvironments,
    /// `moved` blocks.
    Moved,
    /// `removed` blocks.
    Removed,
    /// A step with `-target`.
    Target,
    /// A module inside a module.
    NestedModules,
    /// An `optional` attribute in a variable's type.
    Optional,
    /// A `validation` block.
    Validation,
    /// `prevent_destroy`.
    PreventDestroy,
    /// A `dynamic` block.
    Dynamic,
}

impl RefactorTrait {
    const EDITS: [RefactorTrait; 10] = {
        use RefactorTrait::*;
        [
            NewVersion,
            Rename,
            NewKeys,
            Drop,
            Import,
            ReverseDependency,
            SwitchCreateFirst,
            RenameModule,
            CountModule,
            ChangeEnvironments,
        ]
    };
    const FEATURES: [RefactorTrait; 8] = {
        use RefactorTrait::*;
        [Moved, Removed, Target, NestedModules, Optional, Validation, PreventDestroy, Dynamic]
    };

    /// Every edit, and then every feature.
    pub fn all() -> impl Iterator<Item = RefactorTrait> {
        RefactorTrait::EDITS.into_iter().chain(RefactorTrait::FEATURES)
    }
}

/// What the generator knows about a refactoring case.
#[derive(Clone, Debug, Default)]
pub struct Refactor {
    /// The edits and the features that occur in it.
    pub traits: BTreeSet<RefactorTrait>,
    /// The steps that change no instance, so that their plans must be empty.
    pub pure_steps: BTreeSet<usize>,
}

struct Reviser {
    code: RefactoredCode,
    /// The features that this case may use.
    allowed: BTreeSet<RefactorTrait>,
    language: Features,
    refactor: Refactor,
    step: Step,
}

/// Returns the files of every version, the steps, and what is known about those steps.
pub(super) fn write(
    gene: &RefactorGene,
    audience: Audience,
) -> (BTreeMap<String, String>, Vec<Step>, Refactor) {
    let allowed = RefactorTrait::FEATURES
        .into_iter()
        .enumerate()
        .filter(|(bit, _)| gene.features & 1 << bit != 0);
    let allowed: BTreeSet<RefactorTrait> = allowed
        .map(|it| it.1)
        .filter(|it| *it != RefactorTrait::Dynamic || audience.has_providers)
        .collect();
    let mut reviser = Reviser {
        code: first_version(gene, &allowed),
        allowed,
        language: audience.release.features,
        refactor: Refactor::default(),
        step: Step::default(),
    };
    let (mut texts, code) = (reviser.code.texts(), &reviser.code);
    let present = [
        (RefactorTrait::NestedModules, code.files == FILES.len()),
        (RefactorTrait::Optional, code.has_optional && code.files > 1),
        (RefactorTrait::Validation, code.has_validation && code.files > 1),
        (RefactorTrait::Dynamic, code.has_dynamic),
        (RefactorTrait::PreventDestroy, code.resources.values().any(|it| it.is_protected)),
    ];
    reviser.refactor.traits.extend(present.into_iter().filter(|it| it.1).map(|it| it.0));
    let mut files: BTreeMap<String, String> =
        FILES.iter().map(|it| it.to_string()).zip(texts.clone()).collect();
    let mut steps = Vec::new();
    for revision in &gene.revisions {
        let Some(is_pure) = reviser.revise(revision, steps.len()) else { continue };
        let (mut step, old) = (
            std::mem::take(&mut reviser.step),
            std::mem::replace(&mut texts, reviser.code.texts()),
        );
        for (file, (_, new)) in
            FILES.iter().zip(old.iter().zip(&texts)).filter(|(_, (old, new))| old != new)
        {
            let name = format!("{file}.{}", steps.len() + 1);
            step.swap.insert(file.into(), name.as_str().into());
            files.insert(name, new.clone());
        }
        reviser.refactor.pure_steps.extend(is_pure.then_some(steps.len()));
        let is_complete = step.is_complete();
        steps.extend([step].into_iter().chain((!is_complete).then(Step::default)));
    }
    steps.push(Step::default());
    (files, steps, reviser.refactor)
}

fn first_version(gene: &RefactorGene, allowed: &BTreeSet<RefactorTrait>) -> RefactoredCode {
    let mut resources: BTreeMap<usize, CodeResource> = BTreeMap::new();
    for (number, resource_gene) in gene.resources.iter().enumerate() {
        let depth = if allowed.contains(&RefactorTrait::NestedModules) {
            usize::from(resource_gene.depth)
        } else {
            0
        };
        let needs = resources
            .iter()
            .filter(|(at, it)| resource_gene.needs & 1 << **at != 0 && it.depth <= depth);
        let resource = CodeResource {
            name: format!("r{number}"),
            keys: [Keying::None, Keying::None, Keying::Count, Keying::ForEach]
                [usize::from(resource_gene.keys) % 4],
            needs: needs.map(|it| *it.0).collect(),
            version: Some(0),
            create_before_destroy: resource_gene.lifecycle % 3 == 1,
            is_protected: resource_gene.lifecycle == 8
                && allowed.contains(&RefactorTrait::PreventDestroy),
            depth,
        };
        resources.insert(number, resource);
    }
    RefactoredCode {
        files: 1 + resources.values().map(|it| it.depth).max().unwrap_or(0),
        app_name: "app",
        app_has_count: false,
        has_optional: allowed.contains(&RefactorTrait::Optional),
        has_validation: allowed.contains(&RefactorTrait::Validation),
        has_dynamic: allowed.contains(&RefactorTrait::Dynamic),
        refactorings: Vec::new(),
        resources,
    }
}

impl Reviser {
    /// Makes one revision, and returns whether it is pure, which means that it changes no instance.
    /// Returns `None` if the code has nothing that the revision applies to.
    fn revise(&mut self, gene: &RevisionGene, step: usize) -> Option<bool> {
        let numbers: Vec<usize> = self.code.resources.keys().copied().collect();
        let pick = |choice: u8| numbers[usize::from(choice) % numbers.len()];
        let (edit, subject, manner) = (
            RefactorTrait::EDITS[usize::from(gene.kind) % RefactorTrait::EDITS.len()],
            pick(gene.subject),
            gene.manner,
        );
        self.code.refactorings.clear();
        let is_pure = match edit {
            RefactorTrait::Rename => self.rename(subject, manner)?,
            RefactorTrait::NewKeys => self.rekey(subject, manner)?,
            RefactorTrait::Drop if numbers.len() > 1 => self.drop(subject, manner)?,
            RefactorTrait::Import if self.language.has(Feature::Import) => {
                self.import(numbers.last()? + step + 100)
            }
            RefactorTrait::ReverseDependency => self.reverse(subject, manner)?,
            RefactorTrait::SwitchCreateFirst => {
                self.change(subject, |it| it.create_before_destroy ^= true).map(|_| true)?
            }
            RefactorTrait::RenameModule | RefactorTrait::CountModule
                if self.code.files == FILES.len() =>
            {
                self.change_call(edit, manner)
            }
            RefactorTrait::ChangeEnvironments if self.code.files > 1 => {
                self.change_environments(manner, step)
            }
            RefactorTrait::NewVersion => self.force_replacement(subject)?,
            _ => return None,
        };
        self.refactor.traits.insert(edit);
        let is_also_replaced =
            gene.also_replaced.and_then(|it| self.force_replacement(pick(it))).is_some();
        Some(is_pure && !is_also_replaced)
    }

    /// Applies `change` to a resource, and returns the resource as it was before.
    fn change(
        &mut self,
        number: usize,
        change: impl FnOnce(&mut CodeResource),
    ) -> Option<CodeResource> {
        let resource = self.code.resources.get_mut(&number)?;
        let old = resource.clone();
        change(resource);
        Some(old)
    }

    fn uses(&mut self, feature: RefactorTrait, is_wanted: bool) -> bool {
        let is_used = is_wanted && self.allowed.contains(&feature);
        self.refactor.traits.extend(is_used.then_some(feature));
        is_used
    }

    /// Writes `moved` blocks three times in four, since people sometimes forget them. Returns whether it did.
    fn moves(&mut self, depth: usize, manner: u8, moves: &[(String, String)]) -> bool {
        let is_moved = self.uses(RefactorTrait::Moved, manner % 4 != 3);
        let blocks = moves.iter().map(|(from, to)| RefactoringBlock {
            depth,
            text: format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n"),
        });
        self.code.refactorings.extend(blocks.filter(|_| is_moved));
        is_moved
    }

    fn force_replacement(&mut self, number: usize) -> Option<bool> {
        self.change(number, |it| it.version = Some(it.version.map_or(0, |it| it + 1)))
            .map(|_| false)
    }

    fn rename(&mut self, number: usize, manner: u8) -> Option<bool> {
        let old = self.change(number, |it| it.name.push('n'))?;
        Some(self.moves(old.depth, manner, &[(old.address(), old.address() + "n")]))
    }

    fn rekey(&mut self, number: usize, manner: u8) -> Option<bool> {
        let old = self.change(number, |it| {
            it.keys = if it.keys == Keying::Count { Keying::ForEach } else { Keying::Count }
        })?;
        let pairs = [("[0]", "[\"x\"]"), ("[1]", "[\"y\"]")]
            .map(|(index, name)| (old.address() + index, old.address() + name));
        Some(match old.keys {
            Keying::None => false,
            Keying::Count => self.moves(old.depth, manner, &pairs),
            Keying::ForEach => {
                self.moves(old.depth, manner, &pairs.map(|(index, name)| (name, index)))
            }
        })
    }

    fn drop(&mut self, number: usize, manner: u8) -> Option<bool> {
        let old = self.code.resources.remove(&number)?;
        self.code.resources.values_mut().for_each(|it| it.needs.retain(|need| *need != number));
        if self.uses(RefactorTrait::Removed, manner % 2 == 1 && self.language.has(Feature::Removed))
        {
            let block = format!(
                "removed {{\n  from = {}\n  lifecycle {{\n    destroy = {}\n  }}\n}}\n",
                old.address(),
                manner % 4 == 3
            );
            self.code.refactorings.push(RefactoringBlock { depth: old.depth, text: block });
        }
        Some(false)
    }

    fn import(&mut self, number: usize) -> bool {
        let (name, needs) = (format!("r{number}"), Vec::new());
        let new = CodeResource {
            name,
            needs,
            depth: 0,
            keys: Keying::None,
            version: None,
            create_before_destroy: false,
            is_protected: false,
        };
        let text = format!("import {{\n  to = {}\n  id = \"i-{number}\"\n}}\n", new.address());
        self.code.refactorings.push(RefactoringBlock { depth: 0, text });
        self.code.resources.insert(number, new);
        true
    }

    /// Reverses a dependency: if resource `number` depends on `a`, then `a` is made to depend on it
    /// instead. Sometimes `create_before_destroy` also moves from that resource to `a`.
    fn reverse(&mut self, number: usize, manner: u8) -> Option<bool> {
        let (mut code, user) = (self.code.clone(), &self.code.resources[&number]);
        let need = *user.needs.iter().find(|it| code.resources[it].depth == user.depth)?;
        let hands_over = user.create_before_destroy && manner % 2 == 1;
        let former_user = code.resources.get_mut(&number)?;
        former_user.needs.retain(|it| *it != need);
        former_user.create_before_destroy &= !hands_over;
        (!code.depends_on(number, need)).then_some(())?;
        let other = code.resources.get_mut(&need)?;
        other.needs.push(number);
        other.create_before_destroy |= hands_over;
        self.code = code;
        Some(false)
    }

    fn change_call(&mut self, edit: RefactorTrait, manner: u8) -> bool {
        let address = |code: &RefactoredCode| {
            format!(
                "module.{}{}",
                code.app_name,
                if code.app_has_count && edit == RefactorTrait::CountModule { "[0]" } else { "" }
            )
        };
        let old = address(&self.code);
        match edit {
            RefactorTrait::CountModule => self.code.app_has_count ^= true,
            _ => self.code.app_name = if self.code.app_name == "app" { "service" } else { "app" },
        }
        self.moves(1, manner, &[(old, address(&self.code))])
    }

    /// Keeps the environment `a`, removes the other, and may add a new one.
    fn change_environments(&mut self, manner: u8, step: usize) -> bool {
        let names = ["a".to_owned(), format!("n{step}")];
        let names = &names[..if manner % 3 == 2 { 1 } else { 2 }];
        self.step.set.insert(
            "envs".into(),
            Value::object(names.iter().map(|it| (it.into(), Value::object([])))),
        );
        if self.uses(RefactorTrait::Target, !manner.is_multiple_of(4)) {
            let inner = (self.code.files == FILES.len() && manner % 2 == 1)
                .then(|| format!(".module.{}", self.code.app_name));
            let target = format!(
                "module.env[\"{}\"]{}",
                names[usize::from(manner / 4) % names.len()],
                inner.unwrap_or_default()
            );
            self.step.target.extend(target.parse().ok());
        }
        false
    }
}
