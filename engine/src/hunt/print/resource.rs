//! Prints one resource block, with its helper locals, data sources and outputs.

use tfchurn_providers::cloud::PROVIDER;
use tfchurn_sim::apply::InjectedFailure;

use super::{Printer, hcl, header, list, repetition, set};
use crate::admit::{FAILING_COMMAND, SUCCEEDING_COMMAND};
use crate::hunt::program::{ActionKind, BlockOption, DependencyLink, InstanceKeys, Route, Sink};

/// The expressions for a block's links, grouped by the argument that each goes into.
#[derive(Default)]
struct LinkExpressions {
    replacing: Vec<String>,
    updating: Vec<String>,
    holding: Vec<String>,
    depends_on: Vec<String>,
    triggers: Vec<String>,
    secrets: Vec<String>,
    conditions: Vec<String>,
    disks: Vec<String>,
    /// The locals, data sources and ephemeral resources that the expressions need. They are written
    /// before the resource block.
    helpers: Vec<String>,
}

fn joined(lists: &[String]) -> Option<String> {
    match lists {
        [] => None,
        [only] => Some(only.clone()),
        _ => Some(format!("concat({})", lists.join(", "))),
    }
}

fn condition(kind: &str, test: &str) -> String {
    hcl(kind, &[set("condition", test), set("error_message", "\"This always holds.\"")], &[])
}

fn provisioner(command: &str, is_for_destroy: bool) -> String {
    let when = is_for_destroy.then(|| set("when", "destroy"));
    let attributes =
        Vec::from_iter(when.into_iter().chain([set("command", format!("\"{command}\""))]));
    hcl("provisioner \"local-exec\"", &attributes, &[])
}

impl Printer<'_> {
    pub(super) fn resource(self, number: usize) -> Vec<String> {
        let (block, mut expressions) = (self.block(number), LinkExpressions::default());
        self.links(number)
            .into_iter()
            .for_each(|(need, link)| self.add_link(number, need, link, &mut expressions));
        if block.options.contains(&BlockOption::Secrets) {
            expressions.secrets.extend(std::iter::repeat_n(
                format!("sensitive({})", self.literal_secret(number)),
                3,
            ));
        }
        let mut attributes = Vec::from_iter(repetition(block.keys));
        if self.has_dependent_provider(block) {
            attributes.push(set("provider", format!("{PROVIDER}.{}other", self.prefix)));
        }
        attributes.extend(self.arguments_of(number, &expressions));
        expressions.depends_on.dedup();
        attributes.extend(
            (!expressions.depends_on.is_empty())
                .then(|| set("depends_on", list(expressions.depends_on.clone()))),
        );
        let mut nested = self.nested_blocks(number, &expressions);
        nested.extend(self.provisioners(number));
        nested.extend(self.lifecycle(number, &expressions));
        let (label, ids) = (self.label(number), self.ids(number, block.tier.depth()));
        let mut all = expressions.helpers;
        all.push(hcl(
            &header(&format!("resource.{}", self.local_address(number))),
            &attributes,
            &nested,
        ));
        if block.options.contains(&BlockOption::Checked) {
            all.push(hcl(
                &format!("check \"{label}\""),
                &[],
                &[condition("assert", &format!("length({ids}) >= 0"))],
            ));
        }
        all.extend(
            block
                .options
                .contains(&BlockOption::Output)
                .then(|| hcl(&format!("output \"{label}\""), &[set("value", ids)], &[])),
        );
        all
    }

    fn add_link(
        self,
        number: usize,
        need: usize,
        DependencyLink { into, route }: DependencyLink,
        expressions: &mut LinkExpressions,
    ) {
        let depth = self.block(number).tier.depth();
        let name = format!("{}_for_r{number}", self.label(need));
        let mut ids = || match route {
            Route::All => self.ids(need, depth),
            Route::SameKey | Route::First => format!("[{}.id]", self.selected_address(need, route)),
            Route::Local => {
                expressions.helpers.push(hcl("locals", &[set(&name, self.ids(need, depth))], &[]));
                format!("local.{name}")
            }
            Route::Data => {
                let address = format!("data.{PROVIDER}_lookup.{name}");
                expressions.helpers.push(hcl(
                    &header(&address),
                    &[set("query", self.ids(need, depth))],
                    &[],
                ));
                address + ".ids"
            }
        };
        match into {
            Sink::Replacing => expressions.replacing.push(ids()),
            Sink::Updating => expressions.updating.push(ids()),
            Sink::Holding => expressions.holding.push(ids()),
            Sink::Disks => expressions.disks.push(ids()),
            Sink::Precondition => expressions.conditions.push(format!("length({}) >= 0", ids())),
            Sink::Secret => expressions.secrets.push(self.secret(need, depth)),
            Sink::Trigger => expressions.triggers.push(self.selected_address(need, route)),
            Sink::IdTrigger => {
                expressions.triggers.push(self.selected_address(need, route) + ".id")
            }
            Sink::Ephemeral => {
                let address = format!("ephemeral.{PROVIDER}_session.{name}");
                expressions.helpers.push(hcl(
                    &header(&address),
                    &[set("query", self.ids(need, depth))],
                    &[],
                ));
                expressions.conditions.push(format!("{address}.token != \"\""));
            }
            Sink::DependsOn => {
                expressions.depends_on.extend(match self.block(need).tier.depth().cmp(&depth) {
                    std::cmp::Ordering::Equal => Some(self.local_address(need)),
                    std::cmp::Ordering::Greater => Some(self.call(depth)),
                    // The dependency is in an outer module, so `module_call` puts the `depends_on` on the call.
                    std::cmp::Ordering::Less => None,
                })
            }
        }
    }

    /// The block's arguments. Zero and empty ones are left out, so that a shrunk case is short.
    fn arguments_of(self, number: usize, expressions: &LinkExpressions) -> Vec<(String, String)> {
        let block = self.block(number);
        let members = |all: Vec<(String, String)>| {
            let all = Vec::from_iter(all.iter().map(|(name, value)| format!("{name} = {value}")));
            (!all.is_empty()).then(|| format!("{{ {} }}", all.join(", ")))
        };
        let present = |all: Vec<(&str, Option<String>)>| {
            Vec::from_iter(all.into_iter().filter_map(|(name, value)| Some(set(name, value?))))
        };
        let size = match block.options.contains(&BlockOption::MarkedSize) {
            true => Some(format!("sensitive({})", block.size)),
            false => (block.size > 0).then(|| block.size.to_string()),
        };
        let tags = members(
            expressions
                .secrets
                .iter()
                .enumerate()
                .map(|(at, it)| set(&format!("key{at}"), it))
                .collect(),
        );
        let mut replacing = vec![
            ("image", (block.image > 0).then(|| block.image.to_string())),
            ("parents", joined(&expressions.replacing)),
        ];
        let updating = vec![("size", size), ("peers", joined(&expressions.updating))];
        if !self.is_cloud() {
            // Put the secret tags in `triggers_replace`. `terraform_data` copies `input` to `output`,
            // which is not sensitive, so a secret there would look like a leak.
            replacing.push(("tags", tags));
            return present(vec![
                ("triggers_replace", members(present(replacing))),
                ("input", members(present(updating))),
            ]);
        }
        let key = match block.keys {
            InstanceKeys::Single => "",
            InstanceKeys::Count(_) => "-${count.index}",
            InstanceKeys::ForEach(_) => "-${each.key}",
        };
        let name = ("name", Some(format!("\"{}{key}\"", self.label(number))));
        present(
            [
                vec![name],
                replacing,
                updating,
                vec![("keys", joined(&expressions.holding)), ("tags", tags)],
            ]
            .concat(),
        )
    }

    fn nested_blocks(self, number: usize, expressions: &LinkExpressions) -> Vec<String> {
        let dynamic = |kind: &str, labels: String| {
            let content = hcl("content", &[set("label", format!("{kind}.value"))], &[]);
            hcl(&format!("dynamic \"{kind}\""), &[set("for_each", labels)], &[content])
        };
        let block = self.block(number);
        let has_rules = self.is_cloud() && block.options.contains(&BlockOption::Rules);
        let rules =
            has_rules.then(|| dynamic("rule", format!("[\"fixed\", \"size-{}\"]", block.size)));
        joined(&expressions.disks).map(|it| dynamic("disk", it)).into_iter().chain(rules).collect()
    }

    /// The block's provisioners. The test cloud cannot fail a built-in resource, so a failing
    /// provisioner is used for that.
    fn provisioners(self, number: usize) -> Vec<String> {
        let fails = |failures: &[InjectedFailure]| {
            let mut actions = self.stage.actions.iter().filter(|it| it.block == number);
            !self.is_cloud()
                && actions
                    .any(|it| failures.iter().any(|failure| it.verb == ActionKind::Fail(*failure)))
        };
        let kinds = [
            (
                BlockOption::Provisioner,
                fails(&[InjectedFailure::Create, InjectedFailure::AfterCreate]),
            ),
            (BlockOption::DestroyProvisioner, fails(&[InjectedFailure::Delete])),
        ];
        let written = kinds
            .into_iter()
            .filter(|(kind, fails)| *fails || self.block(number).options.contains(kind));
        let command = |fails| if fails { FAILING_COMMAND } else { SUCCEEDING_COMMAND };
        written
            .map(|(kind, fails)| {
                provisioner(command(fails), kind == BlockOption::DestroyProvisioner)
            })
            .collect()
    }

    fn lifecycle(self, number: usize, expressions: &LinkExpressions) -> Option<String> {
        let has = |wanted: BlockOption| self.block(number).options.contains(&wanted);
        let ignored = if self.is_cloud() { "[size]" } else { "[input]" };
        let attributes = [
            has(BlockOption::CreateBeforeDestroy).then(|| set("create_before_destroy", true)),
            has(BlockOption::IgnoresSize).then(|| set("ignore_changes", ignored)),
            (!expressions.triggers.is_empty())
                .then(|| set("replace_triggered_by", list(expressions.triggers.clone()))),
        ];
        let attributes = Vec::from_iter(attributes.into_iter().flatten());
        let tests = expressions
            .conditions
            .iter()
            .map(String::as_str)
            .chain(has(BlockOption::Precondition).then_some("path.module != \"\""));
        let mut nested = Vec::from_iter(tests.map(|it| condition("precondition", it)));
        nested.extend(
            has(BlockOption::Postcondition).then(|| condition("postcondition", "self.id != \"\"")),
        );
        (!attributes.is_empty() || !nested.is_empty())
            .then(|| hcl("lifecycle", &attributes, &nested))
    }
}
