//! A verdict for each instance that a plan destroys. `diff` and `why` both ask here.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tfchurn_oracles::invariants::stable_identity::shifted;
use tfchurn_oracles::invariants::unchanged_referent::needless;
use tfchurn_oracles::trace::{Source, Trace};
use tfchurn_oracles::trial::Trial;
use tfchurn_oracles::wording::address_list;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::guesses::{Tracked, differing_guesses};
use tfchurn_sim::plan::{Action, Cause, Change, Plan, Reason, Uncertainty};
use tfchurn_sim::value::{GuessSource, Value, is_made_up, made_up_parts};

use crate::report::verdict::Verdict;

#[derive(Clone)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
    /// The destroyed instance that it only follows.
    pub follows: Option<Address>,
    /// What is created in its place, at another address.
    pub successor: Option<Address>,
    /// Whether it is made again as one of several look-alikes.
    pub is_tied: bool,
    /// The guess that leaves it undecided.
    pub doubted: Option<GuessSource>,
    /// The guesses with other values of which it might be spared.
    pub guesses: BTreeSet<GuessSource>,
    /// What is not known of the provider, if that leaves it undecided.
    pub uncertainty: Option<Uncertainty>,
    /// Whether a new version of the provider brings it about.
    pub is_of_upgrade: bool,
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
            doubted,
            guesses,
            uncertainty: None,
            is_of_upgrade: false,
        }
    }

    /// `question` is such as "it stays".
    pub fn depending_on(source: &GuessSource, question: &str) -> Ruling {
        let reason = format!("whether {question} depends on {source}, which is not known here");
        Ruling { doubted: Some(source.clone()), ..Ruling::new(Verdict::Undecided, reason) }
    }
}

/// What is known of the two sides of a trial.
pub struct Evidence<'a> {
    /// `None` if there is only a real state, and no code that made it.
    pub old: Option<&'a Tracked>,
    pub new: &'a Tracked,
    /// Whether a guess stands for one real value. If not, a caller may well pass what we guessed.
    pub is_doubt: &'a dyn Fn(&GuessSource) -> bool,
}

struct Judge<'a> {
    trial: &'a Trial<'a, 'a>,
    done: &'a Plan,
    evidence: Evidence<'a>,
    /// Of the new code.
    trace: Trace,
    old_addresses: OldAddresses<'a>,
    rulings: BTreeMap<Address, Ruling>,
}

/// Where each object was before `moved` blocks.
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

    /// `None` for one that is imported.
    pub fn get(&self, instance: &tfchurn_sim::state::Instance) -> Option<&'a Address> {
        self.0.get(&(&*instance.address.resource.block.kind, &instance.value)).copied()
    }
}

/// `done` is what hindsight did. `destroying` are changes of the trial's plan, and an update among them may really be a replacement.
pub fn of(
    trial: &Trial,
    done: &Plan,
    destroying: &[&Change],
    evidence: Evidence,
) -> BTreeMap<Address, Ruling> {
    let trace = Trace::of_hindsight(&trial.planner(), &trial.edited.state).unwrap_or_default();
    let old_addresses = OldAddresses::of(&trial.before.world.state);
    let mut judge = Judge { trial, done, evidence, trace, old_addresses, rulings: BTreeMap::new() };
    let (recreations, needless, shifted) = (trial.recreations(), needless(trial), shifted(trial));
    let mut in_order = destroying.to_vec();
    in_order.sort_by_key(|it| it.node.map(|node| trial.config().graph.position(node)));
    for change in in_order {
        let (address, is_deleted) = (&change.address, change.action == Action::Delete);
        let made_again = |verdict, new: &Address, more: &str| Ruling {
            successor: Some(new.clone()),
            ..Ruling::new(verdict, format!("it is created again as `{new}`{more}"))
        };
        let own = match (recreations.same.get(address), recreations.altered.get(address)) {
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
            _ if let Some(alike) = recreations.tied.get(address) => {
                let reason = format!(
                    "it may be created again, as it looks like `{}`, but nothing shows which is which",
                    address_list(alike)
                );
                Ruling { is_tied: true, ..Ruling::new(Verdict::Undecided, reason) }
            }
            _ if is_deleted => judge.deletion(change),
            _ if needless.contains(address) => {
                Ruling::new(Verdict::Needless, "an argument is unknown, but comes out the same")
            }
            _ => judge.replacement(done.change(address).unwrap_or(change), true),
        };
        let guesses = judge.guesses(change, own.successor.as_ref());
        judge.rulings.insert(address.clone(), Ruling { guesses, ..own });
    }
    judge.rulings
}

impl Judge<'_> {
    fn old_address<'c>(&'c self, change: &'c Change) -> &'c Address {
        change.before.as_ref().and_then(|it| self.old_addresses.get(it)).unwrap_or(&change.address)
    }

    /// The arguments of the instance, with their guesses marked, before and after.
    fn marked(&self, change: &Change, successor: Option<&Address>) -> [&Value; 2] {
        let old = self.evidence.old.and_then(|it| it.arguments.get(self.old_address(change)));
        [old, self.evidence.new.arguments.get(successor.unwrap_or(&change.address))]
            .map(|it| it.unwrap_or(&Value::NULL))
    }

    /// The guesses in each `count` and `for_each` around the instance that is not the same on both sides.
    fn deciding(&self, change: &Change) -> BTreeSet<GuessSource> {
        let sides = [
            (self.evidence.old, self.trial.before.world.config(), self.old_address(change)),
            (Some(self.evidence.new), self.trial.config(), &change.address),
        ];
        let [old, new] = sides.map(|(tracked, config, address)| {
            Vec::from_iter(
                tracked
                    .zip(config.node_of(&address.resource))
                    .into_iter()
                    .flat_map(|(it, node)| it.deciders_around(config, node)),
            )
        });
        tfchurn_sim::guesses::differing_deciders(&old, &new)
    }

    fn guesses(&self, change: &Change, successor: Option<&Address>) -> BTreeSet<GuessSource> {
        let ([old, new], mut all) = (self.marked(change, successor), self.deciding(change));
        all.extend(if new.is_null() { BTreeSet::new() } else { differing_guesses(old, new) });
        all
    }

    fn doubt(&self, sources: BTreeSet<GuessSource>) -> Option<GuessSource> {
        sources.into_iter().find(self.evidence.is_doubt)
    }

    fn deletion(&self, change: &Change) -> Ruling {
        let mut keys = change.address.module_keys.iter().chain([&change.address.key]);
        match self.doubt(self.deciding(change)) {
            _ if change.node.is_none() => Ruling::new(Verdict::Removed, "its block is gone"),
            Some(source) => Ruling::depending_on(&source, "it stays"),
            None if keys.any(|it| matches!(it, Key::Name(name) if is_made_up(name))) => {
                Ruling::new(Verdict::Undecided, "its key is a value that only the cloud has")
            }
            None => Ruling::new(Verdict::Removed, "`count` or `for_each` no longer makes it"),
        }
    }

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

    fn argument(&self, change: &Change, Cause { argument, uncertainty, .. }: &Cause) -> Ruling {
        let undecided = |why: String| Ruling::new(Verdict::Undecided, why);
        let before = change.before.as_ref().map_or(&Value::NULL, |it| &it.value);
        let at_rest = self.trial.before.at_rest(self.trial.semantics);
        let old =
            at_rest.map(|it| it.sources(self.old_address(change), argument)).unwrap_or_default();
        let new = self.trace.sources(&change.address, argument);
        let [was, is] = [before, &change.after].map(|it| it.get(argument).unwrap_or(&Value::NULL));
        let marked = self.marked(change, None).map(|it| it.get(argument).unwrap_or(&Value::NULL));
        let doubt = self
            .doubt(differing_guesses(marked[0], marked[1]))
            .filter(|it| self.may_explain(it, was));
        let is_sure = self.surely_differs(was, is)
            && (doubt.is_none()
                || (self.evidence.old.is_some() && self.surely_differs(marked[0], marked[1])));
        let referents = instances(&new).into_iter().chain(instances(&old));
        let lost = referents.filter(|_| !is_sure).find_map(|it| self.rulings.get_key_value(it));
        let follows = lost.map(|it| it.0.clone());
        // A real plan shows what the provider does.
        if let Some(why) = uncertainty.filter(|_| self.evidence.old.is_some()) {
            return Ruling {
                follows,
                uncertainty: Some(why),
                ..undecided(format!("`{argument}` changes, and {why}"))
            };
        }
        if let Some((address, own)) = lost {
            let is_inherited = matches!(own.verdict, Verdict::Shifted | Verdict::Undecided);
            let reason = format!("`{argument}` changes, as `{}` is destroyed", address.resource);
            return Ruling {
                follows,
                doubted: own.doubted.clone(),
                ..Ruling::new(if is_inherited { own.verdict } else { Verdict::Needed }, reason)
            };
        }
        let is_created = |it: &&Address| self.done.action(it) == Some(Action::Create);
        let has_other_referent = [&old, &new].iter().all(|it| !instances(it).is_empty())
            && instances(&old) != instances(&new);
        match (doubt, self.deferred_read(&new)) {
            (Some(source), _) if !is_sure => {
                Ruling::depending_on(&source, &format!("`{argument}` changes"))
            }
            _ if is_sure || has_other_referent || instances(&new).iter().any(is_created) => {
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

    /// A real state that has the name of the default workspace in it shows that our guess is right.
    fn may_explain(&self, source: &GuessSource, was: &Value) -> bool {
        let mut is_default = |it: &Value| it.as_str().is_some_and(|it| it.contains("default"));
        self.evidence.old.is_some()
            || *source != GuessSource::Workspace
            || !was.any(&mut is_default)
    }

    fn deferred_read<'s>(&self, sources: &[&'s Source]) -> Option<&'s Address> {
        let is_deferred =
            |it: &Address| self.trial.plan.as_ref().is_ok_and(|plan| plan.change(it).is_some());
        sources.iter().find_map(|it| match it {
            Source::Attribute { instance, .. }
                if !instance.is_managed() && is_deferred(instance) =>
            {
                Some(instance)
            }
            _ => None,
        })
    }

    /// Whether the two differ whatever the real values are of those that we guessed or made up.
    fn surely_differs(&self, old: &Value, new: &Value) -> bool {
        match (old.bare(), new.bare()) {
            (Value::Opaque(_), _) | (_, Value::Opaque(_)) => false,
            _ if old.is_parallel_to(new)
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
                    && self.doubt(differing_guesses(old, new)).is_none()
            }
        }
    }
}

/// The managed instances among `sources`.
fn instances<'s>(sources: &[&'s Source]) -> BTreeSet<&'s Address> {
    let all = sources.iter().filter_map(|it| {
        if let Source::Attribute { instance, .. } = it { Some(instance) } else { None }
    });
    all.filter(|it| it.is_managed()).collect()
}
