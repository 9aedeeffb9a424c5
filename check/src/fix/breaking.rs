//! `--fix --breaking`, which gives new instance keys to a resource in a published module. The
//! module's callers are unknown, so no `moved` blocks can be written for them. An upgrade note
//! tells the callers how to write their own.

use std::path::Path;

use tfchurn_explore::{Breadth, Seeds, Start, Starts};
use tfchurn_project::layout::Role;
use tfchurn_project::{Project, RootModule};
use tfchurn_sim::config::Folder;
use tfchurn_sim::plan::PlanRequest;
use tfchurn_sim::state::State;

use super::deployments::{Deployment, DeploymentValues};
use super::draft::Draft;
use super::family::BlockFamily;
use super::keys::{CallerKnowledge, Keying};
use super::proof::{self, MoveClaim};
use super::reach::{self, DeployedRoot};
use super::rekey::{self, Pinning};
use super::{ProvedRewrite, RewriteTarget};
use crate::report::refusal::Refusal;
use crate::secrets::Secrets;

const NOTE_FILE: &str = "UPGRADING.md";
/// How many sets of values, from examples or invented, are tried as sample callers.
const MOST_CALLERS: usize = 8;

impl RewriteTarget<'_> {
    /// Returns a rewrite that gives the target new keys, and a note for the user. The rewrite is
    /// tested on sample callers: once `moved` blocks are added, none of them may plan a change.
    pub fn fix_breaking(&self, library: &RootModule) -> Result<(ProvedRewrite, String), Refusal> {
        let (project, folder) = (&library.project, reach::folder_of(self.code));
        let is_deployed = |role| matches!(role, Role::Root | Role::Unit);
        let is_library = |path: &Path| *path == folder && library.takes_callers_values();
        let running = project.layout().roots_running(&folder);
        if running.iter().any(|(path, it)| is_deployed(it.role) && !is_library(path)) {
            return Err(Refusal::DeployedCaller);
        }
        let family = BlockFamily::of(self.code, self.node).ok_or(Refusal::NoList)?;
        let callers = callers(library, self)?;
        for member in &family.members {
            callers
                .iter()
                .take(1)
                .try_for_each(|it| it.check_addresses(self.code, &member.declared.name))?;
        }
        let keying = Keying::of(&family, &callers, CallerKnowledge::Unknown)?;
        let draft = rekey::draft(&family, &keying, Pinning::None)?;
        proof::check_release(
            library,
            Some(reach::load_rewritten(&library.config, &draft)?.features),
        )?;
        for (caller, moves) in callers.iter().zip(&keying.moves) {
            let (mut moved, deployment) = (draft.clone(), &caller.deployments[0]);
            rekey::add_moves(&mut moved, caller, moves);
            let rewritten = &reach::load_rewritten(&library.config, &moved)?;
            let claim = MoveClaim {
                deployed: deployment,
                unrewritten: (&deployment.module, &deployment.inputs),
                rewritten,
            };
            claim.check_plan(&deployment.state)?;
            claim.check_outputs(&deployment.state)?;
        }
        check_examples(library, &draft)?;
        let (mut texts, path) = (draft.texts().clone(), library.home().join(NOTE_FILE));
        let earlier = match project.vfs.is_file(&path) {
            true => project.vfs.read_text(&path).map_err(|_| Refusal::OtherFiles)?.to_string(),
            false => "# Upgrading\n".into(),
        };
        texts.insert(path.clone(), (earlier + &upgrade_note(&family, &keying, &draft)).into());
        let note = format!(
            "this breaks its callers, so release it as a major version, with `{}`",
            project.name_of(&path)
        );
        let notes = Vec::from_iter([note].into_iter().chain(draft.note));
        Ok((ProvedRewrite { texts }, notes.join("; ")))
    }
}

/// Checks that each example can still be planned from an empty state. A new key may use a value
/// that the example passes and that is unknown until apply, and only a first plan fails on that.
fn check_examples(library: &RootModule, draft: &Draft) -> Result<(), Refusal> {
    let (project, given) = (&library.project, library.given.for_any_root());
    let rewritten = project.with_unsaved(draft.texts().clone());
    let can_be_planned = |project: &Project, folder: &Path| {
        let module = RootModule::in_folder(project, Folder::new(&project.vfs, folder), &given).ok();
        module.and_then(|it| Deployment::new(it, &DeploymentValues::of(given.clone()))).is_some_and(
            |deployment| {
                deployment
                    .world()
                    .planner(deployment.semantics())
                    .plan(&State::default(), PlanRequest::default())
                    .is_ok()
            },
        )
    };
    let layout = project.layout();
    let mut examples =
        layout.roots_running(&library.home()).into_iter().filter(|it| it.1.role == Role::Example);
    match examples.find(|it| !can_be_planned(&rewritten, it.0) && can_be_planned(project, it.0)) {
        Some((folder, _)) => Err(Refusal::BreaksExample(project.name_of(folder))),
        None => Ok(()),
    }
}

/// The sample callers: the library with each set of values that gives the target an instance.
fn callers<'a>(
    library: &'a RootModule,
    target: &RewriteTarget,
) -> Result<Vec<DeployedRoot<'a>>, Refusal> {
    let (config, semantics) = (&library.config, library.semantics[0].semantics);
    let starts = Starts::find(config, semantics, Seeds::of(library, None, Breadth::All), &());
    let has_instance = |start: &&Start| {
        let nodes = start.deployed.world.state.resources().filter_map(|it| config.node_of(it.0));
        nodes.flat_map(|it| config.calls_around(it).chain([it])).any(|it| it == target.node)
    };
    let caller = |start: &Start| {
        let module = library.reload(&library.project, &library.given).ok()?;
        let (inputs, state) =
            (start.deployed.world.inputs.clone(), start.deployed.world.state.clone());
        let (name, guessed, real_state) = Default::default();
        let deployment = Deployment {
            module,
            name,
            is_doubtful: false,
            inputs,
            guessed,
            state,
            real_state,
            snapshot: start.deployed.world.snapshot(),
        };
        Some(DeployedRoot {
            module: library,
            secrets: Secrets::in_code(config),
            deployments: vec![deployment],
        })
    };
    let all = starts.all.iter().filter(has_instance).take(MOST_CALLERS).map(caller);
    all.collect::<Option<_>>().ok_or(Refusal::FailsInSimulation)
}

fn upgrade_note(family: &BlockFamily, keying: &Keying, draft: &Draft) -> String {
    let limit = draft.note.as_ref().map(|it| format!(" Also, {it}.")).unwrap_or_default();
    let names = Vec::from_iter(family.members.iter().map(|it| format!("`{}`", it.declared.name)));
    let key = match keying.naming.is_itself() {
        true => "its element".into(),
        false => format!("`{}`, where `item` is its element", keying.naming.spell("item")),
    };
    format!(
        "\n## New keys for {}\n\n\
         Each instance is now keyed by {key} in `{}`, and no longer by its position. \
         The keys must differ, and must be known while planning.{limit}\n\n\
         Without `moved` blocks, the next plan destroys these instances and creates them again. \
         Raise the version in your call, and then have tfchurn write the blocks for your own values:\n\n\
         ```sh\ntfchurn diff --base main --fetch --fix\n```\n",
        names.join(", "),
        Vec::from_iter(family.list_text().split_whitespace()).join(" "),
    )
}
