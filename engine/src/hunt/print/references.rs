//! How a block reads another: directly, or through the variables and outputs of the modules between them.

use std::collections::BTreeSet;

use tfchurn_providers::cloud::SECRET;

use super::{Printer, hcl, header, set};
use crate::hunt::program::{DependencyLink, InstanceKeys, Route, Sink, Tier};

/// What is read of a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ReadValue {
    Ids,
    Secret,
}

impl Printer<'_> {
    /// The dependencies of block `number`, as they will be written. One that is not valid HCL here, such
    /// as a `replace_triggered_by` across modules, falls back to the most similar kind that is valid.
    pub(super) fn links(self, number: usize) -> Vec<(usize, DependencyLink)> {
        let user = self.block(number);
        let written = |(&need, link): (&usize, &DependencyLink)| {
            let (other, depths) =
                (self.block(need), (self.block(need).tier.depth(), user.tier.depth()));
            let is_same_module = depths.0 == depths.1;
            let is_paired = is_same_module
                && user.keys != InstanceKeys::Single
                && user.keys.is_same_kind(other.keys)
                && user.keys.all().iter().all(|it| other.keys.all().contains(it));
            let into = match link.into {
                Sink::Trigger | Sink::IdTrigger if !is_same_module => Sink::Replacing,
                Sink::IdTrigger if other.keys != InstanceKeys::Single && !is_paired => {
                    Sink::Trigger
                }
                Sink::DependsOn if depths == (0, 2) => Sink::Updating,
                Sink::Holding | Sink::Disks | Sink::Ephemeral if !self.is_cloud() => Sink::Updating,
                into => into,
            };
            let route = match link.route {
                _ if into == Sink::IdTrigger && is_paired => Route::SameKey,
                Route::SameKey if !is_paired => Route::All,
                Route::First if !is_same_module || other.keys.all().is_empty() => Route::All,
                Route::Data if !self.is_cloud() => Route::Local,
                route => route,
            };
            (need, DependencyLink { into, route })
        };
        user.links.iter().map(written).collect()
    }

    /// The address of the dependency with the block number `need`, or of its instance that `route` selects.
    pub(super) fn selected_address(self, need: usize, route: Route) -> String {
        let (address, keys) = (self.local_address(need), self.block(need).keys);
        match (route, keys) {
            (Route::SameKey, InstanceKeys::Count(_)) => address + "[count.index]",
            (Route::SameKey, _) => address + "[each.key]",
            (Route::First, _) => format!("{address}{}", keys.all()[0]),
            _ => address,
        }
    }

    /// An expression for the list of all ids of `need`, as written in the module at `depth`.
    pub(super) fn ids(self, need: usize, depth: usize) -> String {
        self.read(need, ReadValue::Ids, depth)
    }

    pub(super) fn secret(self, need: usize, depth: usize) -> String {
        self.read(need, ReadValue::Secret, depth)
    }

    fn name_of(self, need: usize, part: ReadValue) -> String {
        format!("{}_{}", self.label(need), if part == ReadValue::Ids { "ids" } else { "secret" })
    }

    fn read(self, need: usize, part: ReadValue, depth: usize) -> String {
        let (block, name) = (self.block(need), self.name_of(need, part));
        let gathered = |source: String, keys: InstanceKeys, member: &str| match keys {
            InstanceKeys::Single => format!("[{source}.{member}]"),
            InstanceKeys::Count(_) => format!("{source}[*].{member}"),
            InstanceKeys::ForEach(_) => format!("[for it in {source} : it.{member}]"),
        };
        let (source, keys, member) = match part {
            _ if block.tier.depth() < depth => return format!("var.{name}"),
            _ if block.tier.depth() > depth => {
                let (call, keys) = (self.call(depth), self.code().calls[depth].keys);
                match (keys, part) {
                    (InstanceKeys::Single, _) => return format!("{call}.{name}"),
                    (_, ReadValue::Ids) => {
                        return format!("flatten({})", gathered(call, keys, &name));
                    }
                    (_, ReadValue::Secret) => (call, keys, name.as_str()),
                }
            }
            ReadValue::Ids => return gathered(self.local_address(need), block.keys, "id"),
            ReadValue::Secret if self.is_cloud() => (self.local_address(need), block.keys, "token"),
            ReadValue::Secret => return format!("sensitive({})", self.literal_secret(need)),
        };
        format!("join(\",\", {})", gathered(source, keys, member))
    }

    pub(super) fn literal_secret(self, number: usize) -> String {
        format!("\"{SECRET}-{}-{}\"", self.label(number), self.block(number).size)
    }

    /// The expression that passes a value across a module boundary. A secret is passed as a plain
    /// literal, so that only the variable's or output's declaration makes it sensitive.
    fn exported(self, need: usize, part: ReadValue, depth: usize) -> String {
        match part {
            ReadValue::Secret if self.block(need).tier.depth() == depth => {
                self.literal_secret(need)
            }
            _ => self.read(need, part, depth),
        }
    }

    /// The values that must cross a module boundary: those that a block whose tier passes `is_user`
    /// reads from a block whose tier passes `is_source`.
    fn values_crossing(
        self,
        is_user: impl Fn(Tier) -> bool,
        is_source: impl Fn(Tier) -> bool,
    ) -> BTreeSet<(usize, ReadValue)> {
        let users = self.code().blocks.iter().filter(|it| is_user(it.1.tier));
        let links = users.flat_map(|(number, _)| self.links(*number));
        let part = |(need, link): (usize, DependencyLink)| match link.into {
            Sink::DependsOn => None,
            Sink::Secret => Some((need, ReadValue::Secret)),
            _ => Some((need, ReadValue::Ids)),
        };
        links.filter(|it| is_source(self.block(it.0).tier)).filter_map(part).collect()
    }

    fn inputs(self, depth: usize) -> BTreeSet<(usize, ReadValue)> {
        self.values_crossing(|it| it.depth() >= depth, |it| it.depth() < depth)
    }

    pub(super) fn variables(self, depth: usize) -> Vec<String> {
        let variable = |(need, part)| {
            let flag = Vec::from_iter((part == ReadValue::Secret).then(|| set("sensitive", true)));
            hcl(&header(&format!("variable.{}", self.name_of(need, part))), &flag, &[])
        };
        self.inputs(depth).into_iter().map(variable).collect()
    }

    /// The arguments of the module call in the module at `depth`.
    pub(super) fn arguments(self, depth: usize) -> Vec<(String, String)> {
        let argument = |(need, part)| (self.name_of(need, part), self.exported(need, part, depth));
        self.inputs(depth + 1).into_iter().map(argument).collect()
    }

    pub(super) fn outputs(self, depth: usize) -> Vec<String> {
        let output = |(need, part)| {
            let mut attributes = vec![set("value", self.exported(need, part, depth))];
            attributes.extend((part == ReadValue::Secret).then(|| set("sensitive", true)));
            hcl(&header(&format!("output.{}", self.name_of(need, part))), &attributes, &[])
        };
        let read =
            self.values_crossing(|it| it == Tier::Last, |it| depth > 0 && it.depth() >= depth);
        read.into_iter().map(output).collect()
    }
}
