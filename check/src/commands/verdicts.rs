//! Decides why each instance that a plan destroys is destroyed, and whether that is avoidable.
//! `diff` and `why` share this code, so that they cannot disagree.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tfchurn_oracles::invariants::stable_identity::shifted;
use tfchurn_oracles::invariants::unchanged_referent::needless;
use tfchurn_oracles::trace::{Provenance, Trace};
use tfchurn_oracles::trial::Trial;
use tfchurn_oracles::wording::address_list;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::guesses::{TrackedRun, differing_guesses};
use tfchurn_sim::plan::{Action, Cause, Change, Plan, Reason, Uncertainty};
use tfchurn_sim::value::{GuessSource, Value, is_made_up, made_up_parts};

use crate::report::verdict::Verdict;

/// The verdict on one instance, with its explanation.
#[derive(Clone)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
    /// The destroyed instance that causes this destruction, if this one is only a consequence.
    pub follows: Option<Address>,
    /// The instance that is created in its place, at another address.
    pub successor: Option<Address>,
    /// Whether several new instances look like it, so that its successor is ambiguous.
    pub is_tied: bool,
    /// The guess that leaves the verdict undecided.
    pub deciding_guess: Option<GuessSource>,
    /// The guesses for which other values might spare the instance.
    pub guesses: BTreeSet<GuessSource>,
    /// What is not known about the provider, if that leaves the verdict undecided.
    pub uncertainty: Option<Uncertainty>,
    /// Whether a new version of the provider causes the destruction.
    pub is_caused_by_upgrade: bool,
}

impl Ruling {
    pub fn new(verdict: Verdict, reason: impl Into<String>) -> Ruling {
        let (follows, successor, doubted, guesses) = Default::default();
        Ruling {
            verdict,
            reason: reason.into(),
            follows,
            successor,
            is_tied: false,
            deciding_guess: doubted,
            guesses,
            uncertainty: None,
            is_caused_by_upgrade: false,
        }
    }

    /// An undecided ruling. Its reason reads "whether `clause` depends on `source`".
    pub fn depending_on(source: &GuessSource, clause: &str) -> Ruling {
        let reason = format!("whether {clause} depends on {source}, which is not known here");
        Ruling { deciding_guess: Some(source.clone()), ..Ruling::new(Verdict::Undecided, reason) }
    }
}

/// Shows which values depend on guesses, before and after the step of a trial.
pub struct GuessEvidence<'a> {
    /// `None` if there is only a real state, without the code that produced it.
    pub old: Option<&'a TrackedRun>,
    pub new: &'a TrackedRun,
    /// True for a guess if the deployment has one actual value that we lack. False if callers may pass
    /// any value, since one of them may pass exactly the guess.
    pub is_uncertain_guess: &'a dyn Fn(&GuessSource) -> bool,
}

struct VerdictJudge<'a> {
    trial: &'a Trial<'a, 'a>,
    done: &'a Plan,
    evidence: GuessEvidence<'a>,
    /// The trace of the new code.
    trace: Trace,
    old_addresses: OldAddresses<'a>,
    rulings: BTreeMap<Address, Ruling>,
}

/// Finds the address that an object had before `moved` blocks applied, by its type and value.
pub struct OldAddresses<'a>(HashMap<(&'a str, &'a Value), &'a Address>);

impl<'a> OldAddresses<'a> {
    pub fn of(state: &'a tfchurn_sim::state::State) -> OldAddresses<'a> {
        OldAddresses(
            state
                .managed()
                .map(|it| ((&*it.address.resource.block.kind, &it.value), &it.address))
                .collect(),
        )
    }

    /// Returns `None` for an imported instance.
    pub fn get(&self, instance: &tfchurn_sim::state::Instance) -> Option<&'a Address> {
        self.0.get(&(&*instance.address.resource.block.kind, &instance.value)).copied()
    }
}

/// Gives a verdict to each change in `destroying`, which come from the trial's plan. An update among them is
/// one that may really be a replacement. `done` is the plan that hindsight carried out.
pub fn of(
    trial: &Trial,
    done: &Plan,
    destroying: &[&Change],
    evidence: GuessEvidence,
) -> BTreeMap<Address, Ruling> {
    let trace =
        Trace::of_hindsight(&trial.planner(), &trial.edited_world.state).unwrap_or_default();
    let old_addresses = OldAddresses::of(&trial.before.world.state);
    let mut judge =
        VerdictJudge { trial, done, evidence, trace, old_addresses, rulings: BTreeMap::new() };
    let (recreations, needless, shifted) = (trial.recreations(), needless(trial), shifted(trial));
    let mut in_order = destroying.to_vec();
    in_order.sort_by_key(|it| it.node.map(|node| trial.config().graph.position(node)));
    for change in in_order {
        let (address, is_deleted) = (&change.address, change.action == Action::Delete);
        let made_again = |verdict, new: &Address, more: &str| Ruling {
            successor: Some(new.clone()),
            ..Ruling::new(verdict, format!("it is created again as `{new}`{more}"))
        };
        let ruling = match (
            recreations.movable_pairs.get(address),
            recreations.replaced_pairs.get(address),
        ) {
            _ if change.action == Action::Update => {
                let is_uncertain =
                    |it: &&Change| it.causes.iter().any(|it| it.uncertainty.is_some());
                judge
                    .replacement(done.change(address).filter(is_uncertain).unwrap_or(change), false)
            }
            _ if change.reason == Reason::Tainted => {
                Ruling::new(Verdict::Needed, "it is tainted, or `-replace` names it")
            }
            _ if shifted.contains(address) && is_deleted => {
                Ruling::new(Verdict::Shifted, "its arguments now stand at another key")
            }
            _ if shifted.contains(address) => {
                Ruling::new(Verdict::Shifted, "its key now belongs to another element")
            }
            (Some(new), _) => made_again(Verdict::Moved, new, ""),
            (_, Some(new)) => made_again(
                Verdict::Needed,
                new,
                ", and an argument that forces replacement changes too",
            ),
            _ if let Some(look_alikes) = recreations.ambiguous_matches.get(address) => {
                let reason = format!(
                    "it may be created again, as it looks like `{}`, but nothing shows which is which",
                    address_list(look_alikes)
                );
                Ruling { is_tied: true, ..Ruling::new(Verdict::Undecided, reason) }
            }
            _ if is_deleted => judge.deletion(change),
            _ if needless.contains(address) => {
                Ruling::new(Verdict::Needless, "an argument is unknown, but comes out the same")
            }
            _ => judge.replacement(done.change(address).unwrap_or(change), true),
        };
        let guesses = judge.guesses(change, ruling.successor.as_ref());
        judge.rulings.insert(address.clone(), Ruling { guesses, ..ruling });
    }
    judge.rulings
}

impl VerdictJudge<'_> {
    fn old_address<'c>(&'c self, change: &'c Change) -> &'c Address {
        change.before.as_ref().and_then(|it| self.old_addresses.get(it)).unwrap_or(&change.address)
    }

    /// Returns the instance's old and new arguments, with their guesses marked.
    fn marked(&self, change: &Change, successor: Option<&Address>) -> [&Value; 2] {
        let old = self.evidence.old.and_then(|it| it.arguments.get(self.old_address(change)));
        [old, self.evidence.new.arguments.get(successor.unwrap_or(&change.address))]
            .map(|it| it.unwrap_or(&Value::NULL))
    }

    /// Returns the guesses whose effect on a `count` or `for_each` differs before and after the step.
    /// It looks at the instance's resource and at the module calls around it.
    fn repetition_guesses(&self, change: &Change) -> BTreeSet<GuessSource> {
        let sides = [
            (self.evidence.old, self.trial.before.world.config(), self.old_address(change)),
            (Some(self.evidence.new), self.trial.config(), &change.address),
        ];
        let [old, new] = sides.map(|(tracked, config, address)| {
            Vec::from_iter(
                tracked
                    .zip(config.node_of(&address.resource))
                    .into_iter()
                    .flat_map(|(it, node)| it.repetitions_around(config, node)),
            )
        });
        tfchurn_sim::guesses::differing_repetition_guesses(&old, &new)
    }

    /// Returns the guesses that affect whether the instance is destroyed.
    fn guesses(&self, change: &Change, successor: Option<&Address>) -> BTreeSet<GuessSource> {
        let ([old, new], mut all) =
            (self.marked(change, successor), self.repetition_guesses(change));
        all.extend(if new.is_null() { BTreeSet::new() } else { differing_guesses(old, new) });
        all
    }

    fn first_uncertain_guess(&self, sources: BTreeSet<GuessSource>) -> Option<GuessSource> {
        sources.into_iter().find(self.evidence.is_uncertain_guess)
    }

    fn deletion(&self, change: &Change) -> Ruling {
        let mut keys = change.address.module_keys.iter().chain([&change.address.key]);
        match self.first_uncertain_guess(self.repetition_guesses(change)) {
            _ if change.node.is_none() => Ruling::new(Verdict::Removed, "its block is gone"),
            Some(source) => Ruling::depending_on(&source, "it stays"),
            None if keys.any(|it| matches!(it, Key::Name(name) if is_made_up(name))) => {
                Ruling::new(Verdict::Undecided, "its key is a value that only the cloud has")
            }
            None => Ruling::new(Verdict::Removed, "`count` or `for_each` no longer makes it"),
        }
    }

    /// Rules on a replacement. Each argument that forces it gets a ruling, and the most certain ruling
    /// is returned. If `is_planned` is false, the plan has only an update, and the arguments that
    /// might force a replacement are used.
    fn replacement(&self, change: &Change, is_planned: bool) -> Ruling {
        let forcing = change
            .causes
            .iter()
            .filter(|it| if is_planned { it.effect.replaces() } else { it.uncertainty.is_some() });
        let rulings = forcing.map(|cause| self.argument(change, cause));
        let surest =
            rulings.min_by_key(|it| (it.verdict == Verdict::Undecided, it.follows.is_some()));
        surest.unwrap_or_else(|| Ruling::new(Verdict::Needed, "`replace_triggered_by` fires"))
    }

    /// Rules on a replacement by looking at one argument that causes it.
    fn argument(&self, change: &Change, Cause { argument, uncertainty, .. }: &Cause) -> Ruling {
        let undecided = |why: String| Ruling::new(Verdict::Undecided, why);
        let before = change.before.as_ref().map_or(&Value::NULL, |it| &it.value);
        let old_trace = self.trial.before.trace_without_edit(self.trial.semantics);
        let old =
            old_trace.map(|it| it.sources(self.old_address(change), argument)).unwrap_or_default();
        let new = self.trace.sources(&change.address, argument);
        let [was, is] = [before, &change.after].map(|it| it.get(argument).unwrap_or(&Value::NULL));
        let marked = self.marked(change, None).map(|it| it.get(argument).unwrap_or(&Value::NULL));
        let doubt = self
            .first_uncertain_guess(differing_guesses(marked[0], marked[1]))
            .filter(|it| self.may_explain(it, was));
        let is_sure = self.surely_differs(was, is)
            && (doubt.is_none()
                || (self.evidence.old.is_some() && self.surely_differs(marked[0], marked[1])));
        let referents = managed_instances(&new).into_iter().chain(managed_instances(&old));
        let destroyed_referent =
            referents.filter(|_| !is_sure).find_map(|it| self.rulings.get_key_value(it));
        let follows = destroyed_referent.map(|it| it.0.clone());
        // Uncertainty about the provider matters only to `diff`. In `why`, where `evidence.old` is `None`,
        // the real plan already shows that the provider replaces the instance.
        if let Some(why) = uncertainty.filter(|_| self.evidence.old.is_some()) {
            return Ruling {
                follows,
                uncertainty: Some(why),
                ..undecided(format!("`{argument}` changes, and {why}"))
            };
        }
        if let Some((address, upstream)) = destroyed_referent {
            let is_inherited = matches!(upstream.verdict, Verdict::Shifted | Verdict::Undecided);
            let reason = format!("`{argument}` changes, as `{}` is destroyed", address.resource);
            return Ruling {
                follows,
                deciding_guess: upstream.deciding_guess.clone(),
                ..Ruling::new(if is_inherited { upstream.verdict } else { Verdict::Needed }, reason)
            };
        }
        let is_created = |it: &&Address| self.done.action(it) == Some(Action::Create);
        let has_other_referent = [&old, &new].iter().all(|it| !managed_instances(it).is_empty())
            && managed_instances(&old) != managed_instances(&new);
        match (doubt, self.deferred_read(&new)) {
            (Some(source), _) if !is_sure => {
                Ruling::depending_on(&source, &format!("`{argument}` changes"))
            }
            _ if is_sure
                || has_other_referent
                || managed_instances(&new).iter().any(is_created) =>
            {
                Ruling::new(Verdict::Needed, format!("`{argument}` really changes"))
            }
            (_, Some(source)) => {
                undecided(format!("it depends on `{source}`, which is read only at apply"))
            }
            _ => undecided(format!(
                "whether `{argument}` changes depends on a value that only the cloud has"
            )),
        }
    }

    /// Whether a wrong guess for `source` could explain a change from the old value `was`. If a real
    /// state contains the default workspace's name, the guess of the workspace was right.
    fn may_explain(&self, source: &GuessSource, was: &Value) -> bool {
        let mut is_default = |it: &Value| it.as_str().is_some_and(|it| it.contains("default"));
        self.evidence.old.is_some()
            || *source != GuessSource::Workspace
            || !was.any(&mut is_default)
    }

    /// Returns a data source among `sources` whose read is deferred until apply.
    fn deferred_read<'s>(&self, sources: &[&'s Provenance]) -> Option<&'s Address> {
        let is_deferred =
            |it: &Address| self.trial.plan.as_ref().is_ok_and(|plan| plan.change(it).is_some());
        sources.iter().find_map(|it| match it {
            Provenance::Attribute { instance, .. }
                if !instance.is_managed() && is_deferred(instance) =>
            {
                Some(instance)
            }
            _ => None,
        })
    }

    /// Whether the two values differ, whatever the guessed and made-up parts of them really are.
    fn surely_differs(&self, old: &Value, new: &Value) -> bool {
        match (old.bare(), new.bare()) {
            (Value::Opaque(_), _) | (_, Value::Opaque(_)) => false,
            _ if old.has_same_length_and_keys(new)
                && !old.children().is_empty()
                && old.guesses() == new.guesses() =>
            {
                old.children().iter().zip(new.children()).any(|(a, b)| self.surely_differs(a, b))
            }
            _ => {
                let parts = |it: &Value| {
                    Vec::from_iter(made_up_parts(it.as_str().unwrap_or_default()).map(String::from))
                };
                old != new
                    && parts(old) == parts(new)
                    && self.first_uncertain_guess(differing_guesses(old, new)).is_none()
            }
        }
    }
}

fn managed_instances<'s>(sources: &[&'s Provenance]) -> BTreeSet<&'s Address> {
    let all = sources.iter().filter_map(|it| {
        if let Provenance::Attribute { instance, .. } = it { Some(instance) } else { None }
    });
    all.filter(|it| it.is_managed()).collect()
}
