//! A verdict for each instance that the plan of a revision destroys.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tfchurn_explore::gates;
use tfchurn_oracles::invariants::stable_identity::shifted;
use tfchurn_oracles::invariants::unchanged_referent::needless;
use tfchurn_oracles::trace::{Source, Trace};
use tfchurn_oracles::trial::Trial;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::plan::{Action, Cause, Change, Plan};
use tfchurn_sim::provider::Effect;
use tfchurn_sim::value::{Text, Value, is_made_up, made_up_parts};

use crate::verdict::Verdict;

#[derive(Clone)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
    /// The destroyed instance that it only follows.
    pub follows: Option<Address>,
    /// What is created in its place, at another address.
    pub successor: Option<Address>,
    /// The variable that leaves it undecided.
    pub doubted: Option<Text>,
}

fn ruling(verdict: Verdict, reason: impl Into<String>) -> Ruling {
    Ruling { verdict, reason: reason.into(), follows: None, successor: None, doubted: None }
}

fn depending_on(name: &Text, question: &str) -> Ruling {
    let reason = format!("whether {question} depends on `{name}`, whose value is not known here");
    Ruling { doubted: Some(name.clone()), ..ruling(Verdict::Undecided, reason) }
}

/// Which variables we do not know the real values of.
pub struct Doubts<'a> {
    /// These have one guess in both versions.
    pub guessed: &'a [Text],
    pub incomparable: &'a BTreeSet<Text>,
    pub overridden: &'a BTreeSet<Text>,
}

struct Judge<'a> {
    trial: &'a Trial<'a, 'a>,
    done: &'a Plan,
    doubts: Doubts<'a>,
    /// Of the head.
    trace: Trace,
    /// Where each instance was before `moved` blocks, by its id.
    old_addresses: HashMap<&'a Value, &'a Address>,
    rulings: BTreeMap<Address, Ruling>,
}

/// `done` is what hindsight did, and `destroying` are changes of the trial's plan.
pub fn of(
    trial: &Trial,
    done: &Plan,
    destroying: &[&Change],
    doubts: Doubts,
) -> BTreeMap<Address, Ruling> {
    let trace = Trace::of_hindsight(&trial.planner(), &trial.edited.state).unwrap_or_default();
    let old_addresses = trial
        .before
        .world
        .state
        .managed()
        .filter_map(|it| Some((it.value.get("id")?, &it.address)))
        .collect();
    let mut judge = Judge { trial, done, doubts, trace, old_addresses, rulings: BTreeMap::new() };
    let (recreations, needless, shifted) = (trial.recreations(), needless(trial), shifted(trial));
    let mut in_order = destroying.to_vec();
    in_order.sort_by_key(|it| it.node.map(|node| trial.config().graph.position(node)));
    for change in in_order {
        let address = &change.address;
        let made_again = |verdict, new: &Address, more: &str| Ruling {
            successor: Some(new.clone()),
            ..ruling(verdict, format!("it is created again as `{new}`{more}"))
        };
        let own = match (recreations.same.get(address), recreations.altered.get(address)) {
            _ if shifted.contains(address) && change.action == Action::Delete => {
                ruling(Verdict::Shifted, "its arguments now stand at another key")
            }
            _ if shifted.contains(address) => {
                ruling(Verdict::Shifted, "its key now belongs to another element")
            }
            (Some(new), _) => made_again(Verdict::Moved, new, ""),
            (_, Some(new)) => made_again(
                Verdict::Needed,
                new,
                ", and an argument that forces replacement changes too",
            ),
            _ if change.action == Action::Delete => judge.deletion(change),
            _ if needless.contains(address) => {
                ruling(Verdict::Needless, "an argument is unknown, but comes out the same")
            }
            _ => judge.replacement(done.change(address).unwrap_or(change)),
        };
        judge.rulings.insert(address.clone(), own);
    }
    judge
        .rulings
        .retain(|_, it| it.doubted.as_ref().is_none_or(|it| !judge.doubts.overridden.contains(it)));
    judge.rulings
}

impl Judge<'_> {
    fn deletion(&self, change: &Change) -> Ruling {
        let Some(node) = change.node else { return ruling(Verdict::Removed, "its block is gone") };
        let (base, head) = (self.trial.before.world.config(), self.trial.config());
        let deciding = |config: &Config, node: Option<NodeId>, name: &Text| {
            node.is_some_and(|node| {
                config
                    .nodes_of_input(name)
                    .into_iter()
                    .any(|it| config.graph.upstream(gates(config, node))[it])
            })
        };
        let old = base.node_of(&change.address.resource);
        let mut doubtful = self.doubts.incomparable.iter().chain(self.doubts.guessed);
        let mut keys = change.address.module_keys.iter().chain([&change.address.key]);
        match doubtful.find(|name| deciding(head, Some(node), name) || deciding(base, old, name)) {
            Some(name) => depending_on(name, "it stays"),
            None if keys.any(|it| matches!(it, Key::Name(name) if is_made_up(name))) => {
                ruling(Verdict::Undecided, "its key is a value that only the cloud has")
            }
            None => ruling(Verdict::Removed, "`count` or `for_each` no longer makes it"),
        }
    }

    fn replacement(&self, change: &Change) -> Ruling {
        let forcing = change.causes.iter().filter(|it| it.effect.replaces());
        let rulings = forcing.map(|cause| self.argument(change, cause));
        let surest =
            rulings.min_by_key(|it| (it.verdict == Verdict::Undecided, it.follows.is_some()));
        surest.unwrap_or_else(|| ruling(Verdict::Needed, "`replace_triggered_by` fires"))
    }

    fn argument(&self, change: &Change, Cause { argument, effect }: &Cause) -> Ruling {
        let undecided = |why: String| ruling(Verdict::Undecided, why);
        let before = change.before.as_ref().map_or(&Value::NULL, |it| &it.value);
        let old_address = before
            .get("id")
            .and_then(|it| self.old_addresses.get(it))
            .copied()
            .unwrap_or(&change.address);
        let at_rest = self.trial.before.at_rest(self.trial.semantics);
        let old = at_rest.map(|it| it.sources(old_address, argument)).unwrap_or_default();
        let new = self.trace.sources(&change.address, argument);
        let [was, is] = [before, &change.after].map(|it| it.get(argument).unwrap_or(&Value::NULL));
        let is_sure = surely_differs(was, is);
        let lost = instances(&new)
            .into_iter()
            .chain(instances(&old))
            .find_map(|it| self.rulings.get_key_value(it))
            .filter(|_| !is_sure);
        if *effect == Effect::AssumedReplace {
            let follows = lost.map(|(address, _)| address.clone());
            return Ruling {
                follows,
                ..undecided(format!(
                    "`{argument}` changes, and there are no facts on whether that replaces it"
                ))
            };
        }
        if let Some((address, own)) = lost {
            let verdict = if matches!(own.verdict, Verdict::Shifted | Verdict::Undecided) {
                own.verdict
            } else {
                Verdict::Needed
            };
            let reason = format!("`{argument}` changes, as `{}` is destroyed", address.resource);
            return Ruling {
                follows: Some(address.clone()),
                doubted: own.doubted.clone(),
                ..ruling(verdict, reason)
            };
        }
        let [old_outside, new_outside] = [&old, &new].map(|it| self.outside(it));
        let inputs = || old.iter().chain(&new).filter_map(|it| it.input());
        let incomparable = inputs().find(|it| self.doubts.incomparable.contains(*it));
        if let Some(name) = incomparable.or(new_outside.symmetric_difference(&old_outside).next()) {
            return depending_on(name, &format!("`{argument}` changes"));
        }
        let is_created = |it: &&Address| self.done.action(it) == Some(Action::Create);
        let has_other_referent = [&old, &new].iter().all(|it| !instances(it).is_empty())
            && instances(&old) != instances(&new);
        match is_sure || has_other_referent || instances(&new).iter().any(is_created) {
            true => ruling(Verdict::Needed, format!("`{argument}` really changes")),
            false => undecided(format!(
                "whether `{argument}` changes depends on a value that only the cloud has"
            )),
        }
    }

    /// The types of data source, and the guessed variables, among `sources`.
    fn outside(&self, sources: &[&Source]) -> BTreeSet<Text> {
        let is_derived = |address: &Address| {
            let mut all = [self.trial.config(), self.trial.before.world.config()]
                .into_iter()
                .filter_map(|it| it.resource(&address.resource));
            all.any(|own| own.schema.fields.iter().any(|field| field.derivation.is_some()))
        };
        let name = |source: &&Source| match source {
            Source::Attribute { instance, .. }
                if !instance.is_managed() && !is_derived(instance) =>
            {
                Some(format!("data.{}", instance.resource.block.kind).into())
            }
            _ => source.input().filter(|it| self.doubts.guessed.contains(it)).cloned(),
        };
        sources.iter().filter_map(name).collect()
    }
}

/// The managed instances among `sources`.
fn instances<'s>(sources: &[&'s Source]) -> BTreeSet<&'s Address> {
    let all = sources.iter().filter_map(|it| {
        if let Source::Attribute { instance, .. } = it { Some(instance) } else { None }
    });
    all.filter(|it| it.is_managed()).collect()
}

/// Whether the two differ whatever the real values are of those that we made up.
fn surely_differs(old: &Value, new: &Value) -> bool {
    match (old.bare(), new.bare()) {
        (Value::Opaque(_), _) | (_, Value::Opaque(_)) => false,
        _ if old.is_parallel_to(new) && !old.children().is_empty() => {
            old.children().iter().zip(new.children()).any(|(a, b)| surely_differs(a, b))
        }
        _ => {
            old != new
                && made_up_parts(old.as_str().unwrap_or_default())
                    .eq(made_up_parts(new.as_str().unwrap_or_default()))
        }
    }
}
