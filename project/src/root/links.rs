//! Gives a root the outputs of the others that it reads, through `dependency` or `terraform_remote_state`.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::guesses::{Unknowns, fingerprint};
use tfchurn_sim::limits;
use tfchurn_sim::syntax::ExprKind;
use tfchurn_sim::value::{Digest, Marks, Text, Value};

use super::given::Given;
use super::module::RootModule;
use super::remote_state::{self, RemoteRead};
use crate::paths::relative;
use crate::project::Project;
use crate::settings::Environment;
use crate::terragrunt::{Outputs, Surroundings, Unit};
use crate::upstream::{Applied, Outcome, is_invented};

/// How long a chain of roots that read each other may be.
const LONGEST_CHAIN: usize = 64;

pub(super) struct Linker<'a> {
    project: &'a Project,
    given: &'a Given,
    /// The real paths of the roots that are waiting for the one in hand.
    waiting: Vec<PathBuf>,
    /// Whether it leads to roots that read each other.
    is_circular: Cell<bool>,
}

impl<'a> Linker<'a> {
    pub fn new(project: &'a Project, given: &'a Given) -> Linker<'a> {
        Linker { project, given, waiting: Vec::new(), is_circular: Cell::new(false) }
    }

    /// `withheld` are variables of the process that `get_env` is not to see.
    pub fn load(
        &self,
        folder: Folder,
        withheld: &BTreeSet<Text>,
    ) -> Result<RootModule, Diagnostic> {
        let Linker { project, given, .. } = *self;
        let Some(home) = folder.root().map(Path::to_owned) else {
            return RootModule::alone(project, folder, None, given);
        };
        let reader = project.vfs.real(&home);
        let outputs = |other: &Path| {
            let outcome = self.upstream(other, &reader, None, false);
            // With values that we made up, an output that is blank says nothing of the real one.
            let is_given = |it: &Value| it.is_wholly_known() && !(is_invented(it) && is_blank(it));
            let known = outcome.applied.as_ref().map(|it| {
                Value::object(it.outputs.clone().into_iter().filter(|it| is_given(&it.1)))
            });
            let all = outcome.applied.iter().flat_map(|it| &it.outputs);
            let formulas = all
                .filter(|it| it.1.is_wholly_known())
                .map(|(name, it)| (name.clone(), fingerprint(it)))
                .collect();
            Outputs { known, formulas, files: outcome.files }
        };
        let surroundings = Surroundings {
            outputs: Some(&outputs),
            process: Some(&given.process),
            chosen: given.environment.as_ref().map(|it| &it.env),
            withheld: Some(withheld),
            excluded: given.excluded.clone(),
            data_folder: given.load.data_folder.as_deref(),
        };
        let unit = Unit::read(&project.vfs, &home, &surroundings)?;
        let code = unit.as_ref().map_or(folder, |it| it.folder.clone());
        let mut module = RootModule::alone(project, code, unit, given)?;
        // A real state holds what was really read.
        if given.state.is_none() {
            let mut options = module.config.options.clone();
            for read in remote_state::reads(project, &module.config, &module.inputs.variables) {
                options.remote_outputs.extend(self.follow(&read, &reader, &mut module));
            }
            if !options.remote_outputs.is_empty() {
                module.config = Config::load(module.config.folder.clone(), options)?;
            }
        }
        Ok(module)
    }

    /// Gives the outputs that `read` surely has. What decides the others goes into the formula of its guess.
    fn follow(
        &self,
        read: &RemoteRead,
        reader: &Path,
        module: &mut RootModule,
    ) -> Vec<(Text, Value)> {
        let blocks = module.config.modules.iter().flat_map(|it| it.blocks.iter());
        let named: BTreeSet<&str> = (blocks.flat_map(|it| it.body.expressions()))
            .filter_map(|it| {
                if let ExprKind::Attribute(_, name) = &it.kind {
                    Some(name.text.as_str())
                } else {
                    it.as_str()
                }
            })
            .collect();
        let (mut exact, mut formula) = (Vec::new(), Digest::default());
        for writer in read
            .writers
            .iter()
            .filter(|it| *it != reader && (read.is_exact || self.given.is_compared))
        {
            let environments = self.environments_of(writer);
            for environment in &environments {
                let outcome = self.upstream(writer, reader, environment.as_ref(), !read.is_exact);
                let Some(applied) = &outcome.applied else {
                    formula = formula.and(outcome.files);
                    continue;
                };
                for (name, value) in &applied.outputs {
                    let is_sure =
                        read.is_exact && environments.len() == 1 && value.is_wholly_known();
                    if is_sure && !is_invented(value) && !is_blank(value) {
                        let whole = format!("{}.outputs.{name}", read.address);
                        module.unknowns.variables.insert(whole.as_str().into(), value.clone());
                        exact.push((
                            whole.into(),
                            value.edit_marks(&|it| {
                                *it = Marks { privacy: it.privacy, ..Marks::default() }
                            }),
                        ));
                    } else if named.contains(name.as_str()) {
                        formula = formula.and(fingerprint(value));
                    }
                }
            }
        }
        module.unknowns.results.insert(read.address.as_str().into(), formula);
        exact
    }

    /// The environments of the root in `folder` that the one in hand may read: that of its own
    /// name, or else all.
    fn environments_of(&self, folder: &Path) -> Vec<Option<Environment>> {
        let (project, given) = (self.project.unrecorded(), self.given.for_any_root());
        let mut all = project.upstream.deployments.get(folder.into(), || {
            let module =
                RootModule::alone(&project, Folder::new(&project.vfs, folder), None, &given);
            module.and_then(|it| it.deployments()).unwrap_or_else(|_| vec![None])
        });
        let own = self.given.environment.as_ref().map(|it| &it.name);
        let is_own = |it: &Option<Environment>| it.as_ref().map(|it| &it.name) == own;
        if all.iter().any(is_own) {
            all.retain(is_own);
        }
        all
    }

    /// Applies the root in `folder`, which the one in `reader` reads. Both paths are real.
    fn upstream(
        &self,
        folder: &Path,
        reader: &Path,
        environment: Option<&Environment>,
        in_any_workspace: bool,
    ) -> Outcome {
        let mut given = self.given.for_any_root().in_environment(environment);
        // Units that run together see the same variables of the process.
        if let Some(own) = self.given.environment.as_ref().filter(|it| !it.env.is_empty()) {
            given.environment.get_or_insert_default().env.extend(own.env.clone());
        }
        let waiting = [&self.waiting[..], &[reader.into()]].concat();
        let key = Digest::default()
            .and(given.environment.as_ref().map(|it| (&it.name, &it.env)))
            .and((in_any_workspace, given.load.skips_downloads));
        let outcome = match waiting.iter().any(|it| it == folder) || waiting.len() > LONGEST_CHAIN {
            true => Outcome {
                applied: None,
                is_circular: true,
                reads: Arc::default(),
                files: Digest::default(),
            },
            false => self.project.upstream.outcomes.get((folder.into(), key), || {
                apply(self.project, folder, &given, waiting, in_any_workspace)
            }),
        };
        self.is_circular.update(|it| it || outcome.is_circular);
        self.project.vfs.record(|it| it.extend(&outcome.reads));
        outcome
    }
}

fn apply(
    project: &Project,
    folder: &Path,
    given: &Given,
    waiting: Vec<PathBuf>,
    in_any_workspace: bool,
) -> Outcome {
    let (project, name) = (&project.recording(), relative(folder, &project.anchor()));
    let earlier = given.base.as_ref().and_then(|base| {
        let (own, before) =
            (Given { base: None, ..given.clone() }, base.vfs.real(&base.anchor().join(&name)));
        let linker = Linker::new(base, &own);
        let exists = base.has_code(&before) || crate::terragrunt::has_unit_file(&base.vfs, &before);
        exists.then(|| {
            linker
                .upstream(&before, Path::new(""), own.environment.as_ref(), in_any_workspace)
                .applied
        })
    });
    let linker = Linker { waiting, ..Linker::new(project, given) };
    let applied =
        linker.load(Folder::new(&project.vfs, folder), &BTreeSet::new()).ok().and_then(|it| {
            // Outputs on one side and stand-ins on the other would look like a change.
            let earlier = earlier.as_ref().map_or(Some(None), |it| it.as_deref().map(Some))?;
            Applied::of(
                (&it.config, &name),
                (
                    it.inputs.clone(),
                    Unknowns { has_guessed_workspace: in_any_workspace, ..it.unknowns.clone() },
                ),
                it.semantics[0].semantics,
                earlier,
            )
        });
    let reads = project.vfs.reads();
    let content = |it: &PathBuf| project.vfs.read(it, limits::FILE_BYTES).ok();
    let files = reads.contents.iter().filter_map(content).fold(Digest::default(), Digest::and);
    let is_circular = linker.is_circular.get();
    let applied = applied.map(Arc::new).or(earlier.flatten()).filter(|_| !is_circular);
    Outcome { applied, is_circular, reads: Arc::new(reads), files }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || ((value.as_seq().is_some() || value.as_map().is_some()) && value.children().is_empty())
}
