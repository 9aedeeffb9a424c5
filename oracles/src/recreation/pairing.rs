//! The evidence on which a deleted and a created instance are taken for one object.
//!
//! Each kind proposes pairs, and a proposal is taken only if neither instance has another of that
//! kind. Whatever the evidence, the two must have the same provider settings and provisioners, and
//! what uses them must not say otherwise.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::{Address, ResourceName};
use tfchurn_sim::value::{Digest, Text, Value};

use super::labels::{self, Agreement, Label};
use super::profile::{Profile, Profiles, User};

/// A group of look-alikes past this many pairs is too large to search, and is left as a tie.
const MOST_COMPARED: usize = 250_000;
const MOST_NAMED_IN_TIE: usize = 3;

/// From the weakest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Evidence {
    /// They have the same arguments, and no other instance has.
    Likeness,
    /// They look alike, and what used the one now uses the other in the same place.
    Use,
    /// They are made for the same element, or are the same block in a module that has moved.
    Element,
    /// They have the same name in the cloud.
    Name,
}

pub(super) struct Pairing<'a> {
    profiles: &'a Profiles<'a>,
    refuted: &'a BTreeSet<(Address, Address)>,
    /// By the position of the deleted one.
    pairs: BTreeMap<usize, (usize, Evidence)>,
    taken: BTreeSet<usize>,
    /// The keys that named objects have shown to be only renamed.
    renamed: BTreeSet<(Text, Text)>,
    /// For each side, those on the other that an instance's users say it may be.
    votes: [BTreeMap<usize, BTreeSet<usize>>; 2],
    /// For each side, those that anything uses.
    used: [BTreeSet<usize>; 2],
    /// The resources that keep an instance for one of their elements.
    kept_elements: BTreeSet<&'a ResourceName>,
}

impl<'a> Pairing<'a> {
    pub fn of(profiles: &'a Profiles, refuted: &'a BTreeSet<(Address, Address)>) -> Pairing<'a> {
        let (pairs, taken, renamed, votes, kept_elements) = Default::default();
        let used = profiles.uses.each_ref().map(|it| it.values().flatten().copied().collect());
        let mut own =
            Pairing { profiles, refuted, pairs, taken, renamed, votes, used, kept_elements };
        own.by_name();
        // A pair may be what uses another, so each that is found may lead to more.
        own.count_votes();
        while own.by_element() || own.by_use() || own.by_likeness() {
            own.count_votes();
        }
        own.keep_modules_whole();
        own
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&'a Address, &'a Address, Evidence)> {
        self.pairs.iter().map(|(old, (new, evidence))| {
            (self.deleted(*old).address, self.created(*new).address, *evidence)
        })
    }

    fn deleted(&self, at: usize) -> &'a Profile<'a> {
        &self.profiles.sides[0][at]
    }

    fn created(&self, at: usize) -> &'a Profile<'a> {
        &self.profiles.sides[1][at]
    }

    fn agreement(&self, old: &Profile, new: &Profile) -> Agreement {
        labels::agreement(&old.labels, &new.labels, &self.renamed)
    }

    /// The unpaired instances of one type that have a token in common, and that nothing rules out.
    fn sharing<I: IntoIterator<Item = Digest>>(
        &self,
        tokens: impl Fn(&'a Profile<'a>) -> I,
    ) -> BTreeSet<(usize, usize)> {
        let mut groups: BTreeMap<Digest, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, all) in self.profiles.sides.iter().enumerate() {
            let is_open = |at: &usize| {
                if side == 0 { !self.pairs.contains_key(at) } else { !self.taken.contains(at) }
            };
            for at in (0..all.len()).filter(is_open) {
                let kind = &all[at].address.resource.block.kind;
                tokens(&all[at])
                    .into_iter()
                    .for_each(|it| groups.entry(it.and(kind)).or_default()[side].push(at));
            }
        }
        let groups =
            groups.into_values().filter(|[old, new]| old.len() * new.len() <= MOST_COMPARED);
        let pairs = groups.flat_map(|[old, new]| {
            old.into_iter().flat_map(move |it| new.clone().into_iter().map(move |new| (it, new)))
        });
        pairs.filter(|(old, new)| self.may_be_one(*old, *new)).collect()
    }

    fn may_be_one(&self, old_at: usize, new_at: usize) -> bool {
        let (old, new) = (self.deleted(old_at), self.created(new_at));
        old.setup.as_ref().zip(new.setup.as_ref()).is_none_or(|(old, new)| old.is_same_as(new))
            && old.name.as_ref().zip(new.name.as_ref()).is_none_or(|(one, other)| {
                one == other || old.address.resource == new.address.resource
            })
            && self.votes[0].get(&old_at).is_none_or(|it| it.contains(&new_at))
            && self.votes[1].get(&new_at).is_none_or(|it| it.contains(&old_at))
            && (self.refuted.is_empty()
                || !self.refuted.contains(&(old.address.clone(), new.address.clone())))
    }

    /// Takes each of `proposed` that passes `test`, if no other that does has one of its instances.
    fn take(
        &mut self,
        proposed: &BTreeSet<(usize, usize)>,
        evidence: Evidence,
        test: impl Fn(&Self, usize, usize) -> bool,
    ) -> bool {
        let is_open = |(old, new): &&(usize, usize)| {
            !self.pairs.contains_key(old) && !self.taken.contains(new)
        };
        let passing: Vec<_> =
            proposed.iter().filter(is_open).filter(|(old, new)| test(self, *old, *new)).collect();
        let mut counts: [BTreeMap<usize, usize>; 2] = Default::default();
        for (old, new) in &passing {
            *counts[0].entry(*old).or_default() += 1;
            *counts[1].entry(*new).or_default() += 1;
        }
        let known = self.pairs.len();
        for &(old, new) in
            passing.into_iter().filter(|(old, new)| counts[0][old] == 1 && counts[1][new] == 1)
        {
            self.pairs.insert(old, (new, evidence));
            self.taken.insert(new);
            let (old, new) = (self.deleted(old), self.created(new));
            let key = |it: &Profile| it.labels.last()?.name.clone();
            match self.agreement(old, new) {
                Agreement::Same => _ = self.kept_elements.insert(&old.address.resource),
                _ => self
                    .renamed
                    .extend(key(old).zip(key(new)).filter(|_| evidence == Evidence::Name)),
            }
        }
        self.pairs.len() > known
    }

    fn by_name(&mut self) {
        self.take(&self.sharing(|it| it.unique_key), Evidence::Name, |_, _, _| true);
        let named = self.sharing(|it| {
            it.name.as_ref().filter(|_| !it.shares_name).map(|it| Digest::default().and(it))
        });
        // A name such as `default` may go from a member that leaves to one that joins.
        self.take(&named, Evidence::Name, |own, old, new| {
            let (old, new) = (own.deleted(old), own.created(new));
            old.shape == new.shape
                || old.is_distinct
                || own.agreement(old, new) != Agreement::Differ
        });
    }

    /// Where a user is the same on both sides, what it drew on in one place must be what it draws on there.
    fn count_votes(&mut self) {
        let mut votes: [BTreeMap<usize, BTreeSet<usize>>; 2] = Default::default();
        for ((user, path), olds) in &self.profiles.uses[0] {
            let user = match user {
                User::Candidate(at) => self.pairs.get(at).map(|it| User::Candidate(it.0)),
                other => Some(other.clone()),
            };
            let Some(news) = user.and_then(|it| self.profiles.uses[1].get(&(it, *path))) else {
                continue;
            };
            for (side, own, others) in [(0, olds, news), (1, news, olds)]
                .into_iter()
                .filter(|_| olds.len() * news.len() <= MOST_COMPARED)
            {
                for at in own {
                    let kind = |side: usize, at: usize| {
                        &self.profiles.sides[side][at].address.resource.block.kind
                    };
                    let others = BTreeSet::from_iter(
                        others.iter().copied().filter(|it| kind(1 - side, *it) == kind(side, *at)),
                    );
                    if !others.is_empty() {
                        votes[side]
                            .entry(*at)
                            .and_modify(|it| it.retain(|it| others.contains(it)))
                            .or_insert(others);
                    }
                }
            }
        }
        self.votes = votes;
    }

    fn by_element(&mut self) -> bool {
        let text = |it: &Text| Digest::default().and(it);
        let proposed = self.sharing(|it| {
            let renamed = self
                .renamed
                .iter()
                .filter(|own| it.labels.iter().any(|it| it.name.as_ref() == Some(&own.0)));
            let names = own_names(it)
                .chain(renamed.map(|it| &it.1))
                .filter(|own| it.labels.is_empty() || **own != it.address.resource.block.name);
            Vec::from_iter(it.labels.iter().flat_map(Label::tokens).chain(names.map(text)))
        });
        let is_same = |own: &Self, old: usize, new: usize| {
            own.agreement(own.deleted(old), own.created(new)) == Agreement::Same
        };
        let has_one_block = |own: &Self, old: usize, new: usize| {
            let (old, new) = (own.deleted(old), own.created(new));
            old.address.resource.block == new.address.resource.block && !has_other_inputs(old, new)
        };
        let is_alike =
            |own: &Self, old: usize, new: usize| own.deleted(old).shape == own.created(new).shape;
        self.take(&proposed, Evidence::Element, |own, old, new| {
            is_same(own, old, new)
                && own.deleted(old).address.resource == own.created(new).address.resource
        }) || self.take(&proposed, Evidence::Element, |own, old, new| {
            let (one, other) = (own.deleted(old), own.created(new));
            let is_moved =
                one.module.as_ref().zip(other.module.as_ref()).is_some_and(|(a, b)| a.0 == b.0);
            let is_single = one.labels.is_empty() && other.labels.is_empty();
            has_one_block(own, old, new)
                && (is_same(own, old, new) || is_single)
                && (is_alike(own, old, new) || is_moved)
        }) || self.take(&proposed, Evidence::Use, |own, old, new| {
            let (one, other) = (own.deleted(old), own.created(new));
            is_alike(own, old, new)
                && (is_same(own, old, new)
                    || is_keyed_by_name(one, other)
                    || is_keyed_by_name(other, one))
                && own.has_same_users(old, new)
        })
    }

    fn by_use(&mut self) -> bool {
        let voted = self.votes[0]
            .iter()
            .filter(|it| it.1.len() == 1)
            .flat_map(|(old, all)| all.iter().map(|it| (*old, *it)));
        let proposed = voted.filter(|(old, new)| self.may_be_one(*old, *new)).collect();
        self.take(&proposed, Evidence::Use, |own, old, new| {
            let (old, new) = (own.deleted(old), own.created(new));
            (old.shape == new.shape || old.address.resource == new.address.resource)
                && own.agreement(old, new) != Agreement::Differ
        })
    }

    fn by_likeness(&mut self) -> bool {
        let proposed = self.sharing(|it| Some(it.shape));
        self.take(&proposed, Evidence::Likeness, |own, old_at, new_at| {
            let (old, new) = (own.deleted(old_at), own.created(new_at));
            let holds_element =
                old.labels.last().and_then(Label::text).is_some_and(|it| old.texts.contains(it));
            // If no element is kept under its own name, the keys are made in a new way.
            let is_rekeyed = !own.kept_elements.contains(&*old.address.resource)
                && !old.has_surviving_siblings
                && (old.is_distinct
                    || old
                        .labels
                        .last()
                        .zip(new.labels.last())
                        .is_some_and(|(a, b)| a.is_rekeyed_as(b)));
            match own.agreement(old, new) {
                Agreement::Differ => holds_element || is_rekeyed,
                _ => {
                    old.is_distinct
                        || new.is_distinct
                        || (own.has_same_users(old_at, new_at) && !has_other_inputs(old, new))
                }
            }
        })
    }

    /// An object that comes with users of its own, in place of one that goes with its own, is another object.
    fn has_same_users(&self, old: usize, new: usize) -> bool {
        self.votes[0].contains_key(&old)
            || !(self.used[0].contains(&old) && self.used[1].contains(&new))
            || self.agreement(self.deleted(old), self.created(new)) == Agreement::Same
    }

    /// If a call is replaced by another with other inputs, and one of its blocks makes another
    /// object there, then it is another tenant and not a new name.
    fn keep_modules_whole(&mut self) {
        let instance =
            |it: &Profile| (it.address.resource.modules.clone(), it.address.module_keys.clone());
        let block = |it: &Profile| (it.address.resource.block.clone(), it.address.key.clone());
        let mut unpaired: [BTreeMap<_, BTreeSet<_>>; 2] = Default::default();
        let olds = (0..self.profiles.sides[0].len())
            .filter(|it| !self.pairs.contains_key(it))
            .map(|it| (0, self.deleted(it)));
        let news = (0..self.profiles.sides[1].len())
            .filter(|it| !self.taken.contains(it))
            .map(|it| (1, self.created(it)));
        olds.chain(news).for_each(|(side, it)| {
            _ = unpaired[side].entry(instance(it)).or_default().insert(block(it))
        });
        let is_split = |old: &Profile, new: &Profile| {
            let left = unpaired[0].get(&instance(old)).zip(unpaired[1].get(&instance(new)));
            instance(old) != instance(new)
                && left.is_some_and(|(a, b)| !a.is_disjoint(b))
                && has_other_inputs(old, new)
        };
        let sides = &self.profiles.sides;
        self.pairs.retain(|old, (new, _)| {
            sides[0][*old].unique_key.is_some() || !is_split(&sides[0][*old], &sides[1][*new])
        });
        self.taken = self.pairs.values().map(|it| it.0).collect();
    }

    pub fn ties(&self) -> BTreeMap<Address, Vec<Address>> {
        let mut groups: BTreeMap<Digest, [Vec<usize>; 2]> = BTreeMap::new();
        (0..self.profiles.sides[0].len())
            .filter(|it| !self.pairs.contains_key(it))
            .for_each(|it| groups.entry(self.deleted(it).shape).or_default()[0].push(it));
        (0..self.profiles.sides[1].len())
            .filter(|it| !self.taken.contains(it))
            .for_each(|it| groups.entry(self.created(it).shape).or_default()[1].push(it));
        let mut all = BTreeMap::new();
        for [olds, news] in groups.values().filter(|[olds, news]| olds.len() + news.len() > 2) {
            for old in olds {
                let is_open = |new: &&usize| {
                    self.may_be_one(*old, **new)
                        && self.agreement(self.deleted(*old), self.created(**new))
                            != Agreement::Differ
                };
                let open = news
                    .iter()
                    .take(MOST_COMPARED / olds.len() + MOST_NAMED_IN_TIE)
                    .filter(is_open)
                    .take(MOST_NAMED_IN_TIE);
                let open: Vec<Address> = open.map(|it| self.created(*it).address.clone()).collect();
                all.extend((!open.is_empty()).then(|| (self.deleted(*old).address.clone(), open)));
            }
        }
        all
    }
}

/// The names of its block and of the calls that lead to it.
fn own_names<'p>(profile: &'p Profile) -> impl Iterator<Item = &'p Text> {
    let resource = &profile.address.resource;
    resource.modules.iter().filter(|_| profile.labels.is_empty()).chain([&resource.block.name])
}

/// Whether `keyed` has the name of the block `single` as its key, as `user["admin"]` has that of `admin`.
fn is_keyed_by_name(single: &Profile, keyed: &Profile) -> bool {
    let key = keyed.labels.last().and_then(|it| it.name.as_ref().or(it.text()));
    single.labels.is_empty() && own_names(single).any(|it| Some(it) == key)
}

/// Whether the two are in one module's code, and their callers give it different texts.
fn has_other_inputs(old: &Profile, new: &Profile) -> bool {
    let Some(((folder, before), (own, after))) = old.module.as_ref().zip(new.module.as_ref())
    else {
        return false;
    };
    let differs = |(name, value): (&Text, &Value)| {
        value.as_text().is_some()
            && !value.has_made_up()
            && after.get(name).is_some_and(|it| it != value)
    };
    let is_another_instance = (&old.address.resource.modules, &old.address.module_keys)
        != (&new.address.resource.modules, &new.address.module_keys);
    folder == own && is_another_instance && before.iter().any(differs)
}
