//! Pairs deleted instances with the created instances that are the same objects.
//!
//! Each kind of evidence proposes pairs. A pair is accepted only if that evidence proposes no other
//! partner for either instance. Whatever the evidence, the two must have the same provider settings and
//! provisioners, and the references to them must not contradict the pair.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::{Address, ResourceName};
use tfchurn_sim::value::{Digest, Text, Value};

use super::labels::{self, KeyLabel, LabelMatch};
use super::profile::{InstanceProfile, Profiles, User};

/// A group of look-alikes with more possible pairs than this is left unpaired, and reported as ambiguous.
const MAX_COMPARED_PAIRS: usize = 250_000;
const MAX_NAMED_IN_TIE: usize = 3;

/// Why two instances are considered the same object, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum PairEvidence {
    /// They have the same arguments, and no other instance has those arguments.
    Likeness,
    /// References link them, and they look alike or belong to one resource. Or they look alike,
    /// their elements or names match, and no reference contradicts that.
    Use,
    /// Both come from the same `count` or `for_each` element, or they are the same block in a module that has moved.
    Element,
    /// They have the same name in the cloud.
    Name,
}

/// The created instance that a deleted one is paired with.
struct Partner {
    new: usize,
    evidence: PairEvidence,
}

/// The pairs found so far. An instance is identified by its index in `profiles.sides`, where side 0
/// lists the deleted instances and side 1 the created ones.
pub(super) struct Pairing<'a> {
    profiles: &'a Profiles<'a>,
    rejected_pairs: &'a BTreeSet<(Address, Address)>,
    /// Keyed by the deleted instance.
    pairs: BTreeMap<usize, Partner>,
    /// The created instances that are paired.
    paired_created: BTreeSet<usize>,
    /// Old and new keys that are mere renames, as shown by objects with the same name in the cloud.
    renamed_keys: BTreeSet<(Text, Text)>,
    /// For each instance on each side, its possible partners according to the references to it.
    possible_partners: [BTreeMap<usize, BTreeSet<usize>>; 2],
    /// For each side, the instances that anything refers to.
    referenced_instances: [BTreeSet<usize>; 2],
    /// The resources that have a pair whose two instances come from the same element of a `count`
    /// or `for_each`.
    kept_elements: BTreeSet<&'a ResourceName>,
}

impl<'a> Pairing<'a> {
    pub fn of(
        profiles: &'a Profiles,
        rejected_pairs: &'a BTreeSet<(Address, Address)>,
    ) -> Pairing<'a> {
        let (pairs, paired_created, renamed_keys, possible_partners, kept_elements) =
            Default::default();
        let referenced_instances =
            profiles.uses.each_ref().map(|it| it.values().flatten().copied().collect());
        let mut pairing = Pairing {
            profiles,
            rejected_pairs,
            pairs,
            paired_created,
            renamed_keys,
            possible_partners,
            referenced_instances,
            kept_elements,
        };
        pairing.by_name();
        // A paired instance may refer to unpaired ones, so each new pair may lead to more.
        pairing.update_possible_partners();
        while pairing.by_element() || pairing.by_use() || pairing.by_likeness() {
            pairing.update_possible_partners();
        }
        pairing.keep_modules_whole();
        pairing
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&'a Address, &'a Address, PairEvidence)> {
        self.pairs.iter().map(|(old, Partner { new, evidence })| {
            (self.deleted(*old).address, self.created(*new).address, *evidence)
        })
    }

    fn deleted(&self, at: usize) -> &'a InstanceProfile<'a> {
        &self.profiles.sides[0][at]
    }

    fn created(&self, at: usize) -> &'a InstanceProfile<'a> {
        &self.profiles.sides[1][at]
    }

    fn agreement(&self, old: &InstanceProfile, new: &InstanceProfile) -> LabelMatch {
        labels::agreement(&old.labels, &new.labels, &self.renamed_keys)
    }

    /// The possible pairs of unpaired instances that have the same type, and for which `tokens` returns a common digest.
    fn pairs_sharing_token<I: IntoIterator<Item = Digest>>(
        &self,
        tokens: impl Fn(&'a InstanceProfile<'a>) -> I,
    ) -> BTreeSet<(usize, usize)> {
        let mut groups: BTreeMap<Digest, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, all) in self.profiles.sides.iter().enumerate() {
            let is_unpaired = |at: &usize| {
                if side == 0 {
                    !self.pairs.contains_key(at)
                } else {
                    !self.paired_created.contains(at)
                }
            };
            for at in (0..all.len()).filter(is_unpaired) {
                let kind = &all[at].address.resource.block.kind;
                tokens(&all[at])
                    .into_iter()
                    .for_each(|it| groups.entry(it.and(kind)).or_default()[side].push(at));
            }
        }
        let groups =
            groups.into_values().filter(|[old, new]| old.len() * new.len() <= MAX_COMPARED_PAIRS);
        let pairs = groups.flat_map(|[old, new]| {
            old.into_iter().flat_map(move |it| new.clone().into_iter().map(move |new| (it, new)))
        });
        pairs.filter(|(old, new)| self.may_be_same(*old, *new)).collect()
    }

    fn may_be_same(&self, old_at: usize, new_at: usize) -> bool {
        let (old, new) = (self.deleted(old_at), self.created(new_at));
        old.setup.as_ref().zip(new.setup.as_ref()).is_none_or(|(old, new)| old.is_same_as(new))
            && old.name.as_ref().zip(new.name.as_ref()).is_none_or(|(one, other)| {
                one == other || old.address.resource == new.address.resource
            })
            && self.possible_partners[0].get(&old_at).is_none_or(|it| it.contains(&new_at))
            && self.possible_partners[1].get(&new_at).is_none_or(|it| it.contains(&old_at))
            && (self.rejected_pairs.is_empty()
                || !self.rejected_pairs.contains(&(old.address.clone(), new.address.clone())))
    }

    /// Accepts each proposed pair that passes `test` and shares no instance with another that passes.
    /// Returns whether any pair was accepted.
    fn take(
        &mut self,
        proposed: &BTreeSet<(usize, usize)>,
        evidence: PairEvidence,
        test: impl Fn(&Self, usize, usize) -> bool,
    ) -> bool {
        let is_unpaired = |(old, new): &&(usize, usize)| {
            !self.pairs.contains_key(old) && !self.paired_created.contains(new)
        };
        let passing: Vec<_> = proposed
            .iter()
            .filter(is_unpaired)
            .filter(|(old, new)| test(self, *old, *new))
            .collect();
        let mut counts: [BTreeMap<usize, usize>; 2] = Default::default();
        for (old, new) in &passing {
            *counts[0].entry(*old).or_default() += 1;
            *counts[1].entry(*new).or_default() += 1;
        }
        let known = self.pairs.len();
        for &(old, new) in
            passing.into_iter().filter(|(old, new)| counts[0][old] == 1 && counts[1][new] == 1)
        {
            self.pairs.insert(old, Partner { new, evidence });
            self.paired_created.insert(new);
            let (old, new) = (self.deleted(old), self.created(new));
            let key = |it: &InstanceProfile| it.labels.last()?.name.clone();
            match self.agreement(old, new) {
                LabelMatch::Same => _ = self.kept_elements.insert(&old.address.resource),
                _ => self
                    .renamed_keys
                    .extend(key(old).zip(key(new)).filter(|_| evidence == PairEvidence::Name)),
            }
        }
        self.pairs.len() > known
    }

    fn by_name(&mut self) {
        self.take(&self.pairs_sharing_token(|it| it.unique_key), PairEvidence::Name, |_, _, _| {
            true
        });
        let named = self.pairs_sharing_token(|it| {
            it.name.as_ref().filter(|_| !it.shares_name).map(|it| Digest::default().and(it))
        });
        // A new element of a collection may reuse a removed element's name, such as `default`.
        self.take(&named, PairEvidence::Name, |pairing, old, new| {
            let (old, new) = (pairing.deleted(old), pairing.created(new));
            old.shape == new.shape
                || old.is_distinct
                || pairing.agreement(old, new) != LabelMatch::Differ
        });
    }

    /// Recomputes `possible_partners` from references. For example, if an output referred to a deleted instance and
    /// refers to a created one after the step, at the same path, then those two may be partners.
    fn update_possible_partners(&mut self) {
        let mut possible_partners: [BTreeMap<usize, BTreeSet<usize>>; 2] = Default::default();
        for ((user, path), olds) in &self.profiles.uses[0] {
            let user = match user {
                User::Candidate(at) => self.pairs.get(at).map(|it| User::Candidate(it.new)),
                other => Some(other.clone()),
            };
            let Some(news) = user.and_then(|it| self.profiles.uses[1].get(&(it, *path))) else {
                continue;
            };
            for (side, instances, others) in [(0, olds, news), (1, news, olds)]
                .into_iter()
                .filter(|_| olds.len() * news.len() <= MAX_COMPARED_PAIRS)
            {
                for at in instances {
                    let kind = |side: usize, at: usize| {
                        &self.profiles.sides[side][at].address.resource.block.kind
                    };
                    let others = BTreeSet::from_iter(
                        others.iter().copied().filter(|it| kind(1 - side, *it) == kind(side, *at)),
                    );
                    if !others.is_empty() {
                        possible_partners[side]
                            .entry(*at)
                            .and_modify(|it| it.retain(|it| others.contains(it)))
                            .or_insert(others);
                    }
                }
            }
        }
        self.possible_partners = possible_partners;
    }

    fn by_element(&mut self) -> bool {
        let text = |it: &Text| Digest::default().and(it);
        let proposed = self.pairs_sharing_token(|it| {
            let renamed_keys = self.renamed_keys.iter().filter(|renaming| {
                it.labels.iter().any(|it| it.name.as_ref() == Some(&renaming.0))
            });
            let names = block_names(it)
                .chain(renamed_keys.map(|it| &it.1))
                .filter(|name| it.labels.is_empty() || **name != it.address.resource.block.name);
            Vec::from_iter(it.labels.iter().flat_map(KeyLabel::tokens).chain(names.map(text)))
        });
        let is_same = |pairing: &Self, old: usize, new: usize| {
            pairing.agreement(pairing.deleted(old), pairing.created(new)) == LabelMatch::Same
        };
        let is_same_block_and_inputs = |pairing: &Self, old: usize, new: usize| {
            let (old, new) = (pairing.deleted(old), pairing.created(new));
            old.address.resource.block == new.address.resource.block && !has_other_inputs(old, new)
        };
        let is_alike = |pairing: &Self, old: usize, new: usize| {
            pairing.deleted(old).shape == pairing.created(new).shape
        };
        self.take(&proposed, PairEvidence::Element, |pairing, old, new| {
            is_same(pairing, old, new)
                && pairing.deleted(old).address.resource == pairing.created(new).address.resource
        }) || self.take(&proposed, PairEvidence::Element, |pairing, old, new| {
            let (one, other) = (pairing.deleted(old), pairing.created(new));
            let is_moved = one
                .module
                .as_ref()
                .zip(other.module.as_ref())
                .is_some_and(|(a, b)| a.folder == b.folder);
            let is_single = one.labels.is_empty() && other.labels.is_empty();
            is_same_block_and_inputs(pairing, old, new)
                && (is_same(pairing, old, new) || is_single)
                && (is_alike(pairing, old, new) || is_moved)
        }) || self.take(&proposed, PairEvidence::Use, |pairing, old, new| {
            let (one, other) = (pairing.deleted(old), pairing.created(new));
            is_alike(pairing, old, new)
                && (is_same(pairing, old, new)
                    || is_keyed_by_name(one, other)
                    || is_keyed_by_name(other, one))
                && pairing.has_same_users(old, new)
        })
    }

    fn by_use(&mut self) -> bool {
        let only_partners = self.possible_partners[0]
            .iter()
            .filter(|it| it.1.len() == 1)
            .flat_map(|(old, all)| all.iter().map(|it| (*old, *it)));
        let proposed = only_partners.filter(|(old, new)| self.may_be_same(*old, *new)).collect();
        self.take(&proposed, PairEvidence::Use, |pairing, old, new| {
            let (old, new) = (pairing.deleted(old), pairing.created(new));
            (old.shape == new.shape || old.address.resource == new.address.resource)
                && pairing.agreement(old, new) != LabelMatch::Differ
        })
    }

    fn by_likeness(&mut self) -> bool {
        let proposed = self.pairs_sharing_token(|it| Some(it.shape));
        self.take(&proposed, PairEvidence::Likeness, |pairing, old_at, new_at| {
            let (old, new) = (pairing.deleted(old_at), pairing.created(new_at));
            let holds_element =
                old.labels.last().and_then(KeyLabel::text).is_some_and(|it| old.texts.contains(it));
            // If no instance of the resource is paired by its element, the code probably computes its keys
            // in a new way. A different key is then no reason to reject the pair.
            let is_rekeyed = !pairing.kept_elements.contains(&*old.address.resource)
                && !old.has_surviving_siblings
                && (old.is_distinct
                    || old
                        .labels
                        .last()
                        .zip(new.labels.last())
                        .is_some_and(|(a, b)| a.is_rekeyed_as(b)));
            match pairing.agreement(old, new) {
                LabelMatch::Differ => holds_element || is_rekeyed,
                _ => {
                    old.is_distinct
                        || new.is_distinct
                        || (pairing.has_same_users(old_at, new_at) && !has_other_inputs(old, new))
                }
            }
        })
    }

    /// For a pair that has passed `may_be_same`: true if references suggest a partner for `old`, if
    /// nothing refers to one of the two, or if both come from the same element of a collection.
    fn has_same_users(&self, old: usize, new: usize) -> bool {
        self.possible_partners[0].contains_key(&old)
            || !(self.referenced_instances[0].contains(&old)
                && self.referenced_instances[1].contains(&new))
            || self.agreement(self.deleted(old), self.created(new)) == LabelMatch::Same
    }

    /// Unpairs instances whose module instances only look alike. Two module instances are taken to be
    /// different things if they get different inputs, and some resource has an unpaired instance in both.
    fn keep_modules_whole(&mut self) {
        let instance = |it: &InstanceProfile| {
            (it.address.resource.modules.clone(), it.address.module_keys.clone())
        };
        let block =
            |it: &InstanceProfile| (it.address.resource.block.clone(), it.address.key.clone());
        let mut unpaired: [BTreeMap<_, BTreeSet<_>>; 2] = Default::default();
        let olds = (0..self.profiles.sides[0].len())
            .filter(|it| !self.pairs.contains_key(it))
            .map(|it| (0, self.deleted(it)));
        let news = (0..self.profiles.sides[1].len())
            .filter(|it| !self.paired_created.contains(it))
            .map(|it| (1, self.created(it)));
        olds.chain(news).for_each(|(side, it)| {
            _ = unpaired[side].entry(instance(it)).or_default().insert(block(it))
        });
        let is_split = |old: &InstanceProfile, new: &InstanceProfile| {
            let left = unpaired[0].get(&instance(old)).zip(unpaired[1].get(&instance(new)));
            instance(old) != instance(new)
                && left.is_some_and(|(a, b)| !a.is_disjoint(b))
                && has_other_inputs(old, new)
        };
        let sides = &self.profiles.sides;
        self.pairs.retain(|old, Partner { new, .. }| {
            sides[0][*old].unique_key.is_some() || !is_split(&sides[0][*old], &sides[1][*new])
        });
        self.paired_created = self.pairs.values().map(|it| it.new).collect();
    }

    /// For each unpaired deleted instance that is in a tie, a few of its created look-alikes.
    pub fn ties(&self) -> BTreeMap<Address, Vec<Address>> {
        let mut groups: BTreeMap<Digest, [Vec<usize>; 2]> = BTreeMap::new();
        (0..self.profiles.sides[0].len())
            .filter(|it| !self.pairs.contains_key(it))
            .for_each(|it| groups.entry(self.deleted(it).shape).or_default()[0].push(it));
        (0..self.profiles.sides[1].len())
            .filter(|it| !self.paired_created.contains(it))
            .for_each(|it| groups.entry(self.created(it).shape).or_default()[1].push(it));
        let mut all = BTreeMap::new();
        for [olds, news] in groups.values().filter(|[olds, news]| olds.len() + news.len() > 2) {
            for old in olds {
                let is_unpaired = |new: &&usize| {
                    self.may_be_same(*old, **new)
                        && self.agreement(self.deleted(*old), self.created(**new))
                            != LabelMatch::Differ
                };
                let lookalikes = news
                    .iter()
                    .take(MAX_COMPARED_PAIRS / olds.len() + MAX_NAMED_IN_TIE)
                    .filter(is_unpaired)
                    .take(MAX_NAMED_IN_TIE);
                let lookalikes: Vec<Address> =
                    lookalikes.map(|it| self.created(*it).address.clone()).collect();
                all.extend(
                    (!lookalikes.is_empty())
                        .then(|| (self.deleted(*old).address.clone(), lookalikes)),
                );
            }
        }
        all
    }
}

/// The name of the instance's block. If neither it nor its modules use `count` or `for_each`, the
/// names of the module calls around it are included.
fn block_names<'p>(profile: &'p InstanceProfile) -> impl Iterator<Item = &'p Text> {
    let resource = &profile.address.resource;
    resource.modules.iter().filter(|_| profile.labels.is_empty()).chain([&resource.block.name])
}

/// Whether the key of `keyed` is the block name of `single`, as when `aws_iam_user.admin` becomes
/// `aws_iam_user.user["admin"]`.
fn is_keyed_by_name(single: &InstanceProfile, keyed: &InstanceProfile) -> bool {
    let key = keyed.labels.last().and_then(|it| it.name.as_ref().or(it.text()));
    single.labels.is_empty() && block_names(single).any(|it| Some(it) == key)
}

/// Whether the two are in different instances of one module, which are passed different strings.
fn has_other_inputs(old: &InstanceProfile, new: &InstanceProfile) -> bool {
    let Some((before, after)) = old.module.as_ref().zip(new.module.as_ref()) else {
        return false;
    };
    let differs = |(name, value): (&Text, &Value)| {
        value.as_text().is_some()
            && !value.has_made_up()
            && after.inputs.get(name).is_some_and(|it| it != value)
    };
    let is_another_instance = (&old.address.resource.modules, &old.address.module_keys)
        != (&new.address.resource.modules, &new.address.module_keys);
    before.folder == after.folder && is_another_instance && before.inputs.iter().any(differs)
}
