//! Supplies a root with the outputs of the roots that it reads through a Terragrunt `dependency` or a
//! `terraform_remote_state`.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::guesses::{GuessedInputs, fingerprint};
use tfchurn_sim::limits;
use tfchurn_sim::syntax::ExprKind;
use tfchurn_sim::value::{Digest, Marks, Text, Value};

use super::given::RootOptions;
use super::module::RootModule;
use super::remote_state::{self, RemoteRead};
use crate::paths::relative;
use crate::project::Project;
use crate::settings::Environment;
use crate::terragrunt::{DependencyOutputs, Unit, UnitSurroundings};
use crate::upstream::{AppliedRoot, UpstreamResult, depends_on_made_up_variable};

/// The longest chain of roots in which each reads the next.
const MAX_CHAIN_LENGTH: usize = 64;

/// Loads one root, and recursively applies the roots that it reads.
pub(super) struct Linker<'a> {
    project: &'a Project,
    given: &'a RootOptions,
    /// The real paths of the roots whose loads are waiting for this one. Used to detect cycles.
    waiting_roots: Vec<PathBuf>,
    /// Whether this root reads, directly or indirectly, a root that is in a dependency cycle.
    is_circular: Cell<bool>,
}

impl<'a> Linker<'a> {
    pub fn new(project: &'a Project, given: &'a RootOptions) -> Linker<'a> {
        Linker { project, given, waiting_roots: Vec::new(), is_circular: Cell::new(false) }
    }

    /// `withheld` lists the environment variables that `get_env` may not read.
    pub fn load(
        &self,
        folder: Folder,
        withheld: &BTreeSet<Text>,
    ) -> Result<RootModule, Diagnostic> {
        let Linker { project, given, .. } = *self;
        let Some(home) = folder.root().map(Path::to_owned) else {
            return RootModule::load_unlinked(project, folder, None, given);
        };
        let reader = project.vfs.real(&home);
        let outputs = |other: &Path| {
            let outcome = self.upstream(other, &reader, None, false);
            // An output that is null or empty, and depends on a variable whose value we invented,
            // is treated as unknown. The real output is probably not empty.
            let is_trustworthy = |it: &Value| {
                it.is_wholly_known() && !(depends_on_made_up_variable(it) && is_blank(it))
            };
            let known = outcome.applied.as_ref().map(|it| {
                Value::object(it.outputs.clone().into_iter().filter(|it| is_trustworthy(&it.1)))
            });
            let all = outcome.applied.iter().flat_map(|it| &it.outputs);
            let formulas = all
                .filter(|it| it.1.is_wholly_known())
                .map(|(name, it)| (name.clone(), fingerprint(it)))
                .collect();
            DependencyOutputs { known, formulas, files: outcome.files }
        };
        let surroundings = UnitSurroundings {
            outputs: Some(&outputs),
            process: Some(&given.process_environment),
            declared_variables: given.environment.as_ref().map(|it| &it.env),
            withheld: Some(withheld),
            excluded: given.excluded_guess_values.clone(),
            tf_data_dir: given.load.tf_data_dir.as_deref(),
        };
        let unit = Unit::read(&project.vfs, &home, &surroundings)?;
        let code = unit.as_ref().map_or(folder, |it| it.folder.clone());
        let mut module = RootModule::load_unlinked(project, code, unit, given)?;
        // A real state already holds the results of `terraform_remote_state`.
        if given.state.is_none() {
            let mut options = module.config.options.clone();
            for read in remote_state::reads(project, &module.config, &module.inputs.variables) {
                options.remote_outputs.extend(self.follow(&read, &reader, &mut module));
            }
            if !options.remote_outputs.is_empty() {
                module.config = Config::load(module.config.folder.clone(), options)?;
            }
        }
        module.config.note_variable_values(module.inputs.variables.values());
        Ok(module)
    }

    /// Returns the outputs that the `terraform_remote_state` in `read` is certain to get. Its other
    /// outputs stay guesses. For those, a hash of the values or files that determine them is stored
    /// in `module`, so that `diff` notices if they may change.
    fn follow(
        &self,
        read: &RemoteRead,
        reader: &Path,
        module: &mut RootModule,
    ) -> Vec<(Text, Value)> {
        let blocks = module.config.modules.iter().flat_map(|it| it.blocks.iter());
        let names_in_code: BTreeSet<&str> = (blocks.flat_map(|it| it.body.expressions()))
            .filter_map(|it| {
                if let ExprKind::Attribute(_, name) = &it.kind {
                    Some(name.text.as_str())
                } else {
                    it.as_str()
                }
            })
            .collect();
        let (mut certain_outputs, mut formula) = (Vec::new(), Digest::default());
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
                    let is_certain =
                        read.is_exact && environments.len() == 1 && value.is_wholly_known();
                    if is_certain && !depends_on_made_up_variable(value) && !is_blank(value) {
                        let address = format!("{}.outputs.{name}", read.address);
                        module
                            .guessed_inputs
                            .variables
                            .insert(address.as_str().into(), value.clone());
                        certain_outputs.push((
                            address.into(),
                            value.edit_marks(&|it| {
                                *it = Marks { privacy: it.privacy, ..Marks::default() }
                            }),
                        ));
                    } else if names_in_code.contains(name.as_str()) {
                        formula = formula.and(fingerprint(value));
                    }
                }
            }
        }
        module.guessed_inputs.results.insert(read.address.as_str().into(), formula);
        certain_outputs
    }

    /// The environments of the root in `folder` that this root may read: the one with the same name as
    /// this root's environment, or else all of them.
    fn environments_of(&self, folder: &Path) -> Vec<Option<Environment>> {
        let (project, given) = (self.project.unrecorded(), self.given.for_any_root());
        let mut all = project.upstream.deployments.get(folder.into(), || {
            let module = RootModule::load_unlinked(
                &project,
                Folder::new(&project.vfs, folder),
                None,
                &given,
            );
            module.and_then(|it| it.deployments()).unwrap_or_else(|_| vec![None])
        });
        let name = self.given.environment.as_ref().map(|it| &it.name);
        let has_same_name = |it: &Option<Environment>| it.as_ref().map(|it| &it.name) == name;
        if all.iter().any(has_same_name) {
            all.retain(has_same_name);
        }
        all
    }

    /// Simulates an apply of the root in `folder`, whose outputs the root in `reader` reads. Both
    /// paths are real, and the result is cached.
    fn upstream(
        &self,
        folder: &Path,
        reader: &Path,
        environment: Option<&Environment>,
        in_any_workspace: bool,
    ) -> UpstreamResult {
        let mut given = self.given.for_any_root().in_environment(environment);
        // Units that run together see the same environment variables.
        if let Some(reader_environment) =
            self.given.environment.as_ref().filter(|it| !it.env.is_empty())
        {
            given.environment.get_or_insert_default().env.extend(reader_environment.env.clone());
        }
        let waiting_roots = [&self.waiting_roots[..], &[reader.into()]].concat();
        let key = Digest::default()
            .and(given.environment.as_ref().map(|it| (&it.name, &it.env)))
            .and((in_any_workspace, given.load.skips_downloads));
        let outcome = match waiting_roots.iter().any(|it| it == folder)
            || waiting_roots.len() > MAX_CHAIN_LENGTH
        {
            true => UpstreamResult {
                applied: None,
                is_circular: true,
                reads: Arc::default(),
                files: Digest::default(),
            },
            false => self.project.upstream.outcomes.get((folder.into(), key), || {
                apply(self.project, folder, &given, waiting_roots, in_any_workspace)
            }),
        };
        self.is_circular.update(|it| it || outcome.is_circular);
        self.project.vfs.record(|it| it.extend(&outcome.reads));
        outcome
    }
}

/// Loads and applies the upstream root in `folder`, on top of its state in the base if there is one.
fn apply(
    project: &Project,
    folder: &Path,
    given: &RootOptions,
    waiting_roots: Vec<PathBuf>,
    in_any_workspace: bool,
) -> UpstreamResult {
    let (project, name) = (&project.tracking_reads(), relative(folder, &project.real_folder()));
    let earlier = given.base.as_ref().and_then(|base| {
        let (base_given, before) = (
            RootOptions { base: None, ..given.clone() },
            base.vfs.real(&base.real_folder().join(&name)),
        );
        let linker = Linker::new(base, &base_given);
        let exists = base.has_code(&before) || crate::terragrunt::has_unit_file(&base.vfs, &before);
        exists.then(|| {
            linker
                .upstream(&before, Path::new(""), base_given.environment.as_ref(), in_any_workspace)
                .applied
        })
    });
    let linker = Linker { waiting_roots, ..Linker::new(project, given) };
    let applied =
        linker.load(Folder::new(&project.vfs, folder), &BTreeSet::new()).ok().and_then(|it| {
            // If the root exists in the base but cannot be applied there, it is not applied in the
            // head either. Real outputs on one side and guesses on the other would look like a
            // change.
            let earlier = earlier.as_ref().map_or(Some(None), |it| it.as_deref().map(Some))?;
            AppliedRoot::of(
                &it.config,
                &name,
                it.inputs.clone(),
                GuessedInputs {
                    has_guessed_workspace: in_any_workspace,
                    ..it.guessed_inputs.clone()
                },
                it.semantics[0].semantics,
                earlier,
            )
        });
    let reads = project.vfs.reads();
    let content = |it: &PathBuf| project.vfs.read(it, limits::FILE_BYTES).ok();
    let files = reads.contents.iter().filter_map(content).fold(Digest::default(), Digest::and);
    let is_circular = linker.is_circular.get();
    let applied = applied.map(Arc::new).or(earlier.flatten()).filter(|_| !is_circular);
    UpstreamResult { applied, is_circular, reads: Arc::new(reads), files }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || ((value.as_seq().is_some() || value.as_map().is_some()) && value.children().is_empty())
}
