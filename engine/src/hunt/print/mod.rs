//! Prints one version of a program's code as HCL.

mod refactorings;
mod references;
mod resource;

use std::collections::BTreeMap;

use tfchurn_providers::cloud::PROVIDER;
use tfchurn_sim::address::Key;

use super::program::{
    BlockOption, CodeVersion, InstanceKeys, Program, ProgramStage, ResourceBlock, ResourceKind,
    Sink,
};
use crate::session::root_file;

const MODULES: [&str; 2] = ["outer", "inner"];

/// Prints one stage of a program. Every name starts with `prefix`, so that several cases can share
/// a root module.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub program: &'a Program,
    pub stage: &'a ProgramStage,
    pub prefix: &'a str,
}

/// Formats a block: its attributes, aligned as by `terraform fmt`, and then its nested blocks.
fn hcl(header: &str, attributes: &[(String, String)], nested: &[String]) -> String {
    let width = attributes.iter().map(|it| it.0.len()).max().unwrap_or(0);
    let attributes: String =
        attributes.iter().map(|(name, value)| format!("  {name:width$} = {value}\n")).collect();
    let nested: String =
        nested.iter().flat_map(|it| it.lines()).map(|it| format!("  {it}\n")).collect();
    match attributes + &nested {
        body if body.is_empty() => format!("{header} {{}}\n"),
        body => format!("{header} {{\n{body}}}\n"),
    }
}

fn set(name: &str, value: impl ToString) -> (String, String) {
    (name.into(), value.to_string())
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

fn repetition(keys: InstanceKeys) -> Option<(String, String)> {
    match keys {
        InstanceKeys::Single => None,
        InstanceKeys::Count(count) => Some(set("count", count)),
        InstanceKeys::ForEach(_) => {
            let names = keys.all().into_iter().map(|it| it.to_value().to_json().to_string());
            Some(set("for_each", format!("toset({})", list(names))))
        }
    }
}

impl<'a> Printer<'a> {
    pub fn code(self) -> &'a CodeVersion {
        &self.stage.code
    }

    fn block(self, number: usize) -> &'a ResourceBlock {
        &self.code().blocks[&number]
    }

    fn blocks_at(self, depth: usize) -> impl Iterator<Item = (usize, &'a ResourceBlock)> {
        self.code()
            .blocks
            .iter()
            .filter(move |it| it.1.tier.depth() == depth)
            .map(|(at, it)| (*at, it))
    }

    fn is_cloud(self) -> bool {
        self.program.objects == ResourceKind::Cloud
    }

    /// A stable name for a block's helpers, such as its output. Renaming the block does not change it.
    fn label(self, number: usize) -> String {
        format!("{}r{number}", self.prefix)
    }

    /// The block's address within its module.
    fn local_address(self, number: usize) -> String {
        let kind =
            if self.is_cloud() { format!("{PROVIDER}_server") } else { "terraform_data".into() };
        format!("{kind}.{}{}", self.label(number), "_new".repeat(self.block(number).renames))
    }

    /// The address of the module call in the module at `depth`, relative to that module.
    fn call(self, depth: usize) -> String {
        format!(
            "module.{}{}{}",
            self.prefix,
            MODULES[depth],
            "_new".repeat(self.code().calls[depth].renames)
        )
    }

    /// The address prefix of each instance of the module at `depth`, such as `module.outer[0].`.
    pub fn module_instances(self, depth: usize) -> Vec<String> {
        (0..depth).fold(vec![String::new()], |outer, depth| {
            let keys = self.code().calls[depth].keys.all();
            let within = |outer: &String| {
                Vec::from_iter(keys.iter().map(|key| format!("{outer}{}{key}.", self.call(depth))))
            };
            outer.iter().flat_map(within).collect()
        })
    }

    /// The block's address in each instance of its module.
    pub fn resources(self, number: usize) -> Vec<String> {
        let Some(block) = self.code().blocks.get(&number) else { return Vec::new() };
        self.module_instances(block.tier.depth())
            .into_iter()
            .map(|it| it + &self.local_address(number))
            .collect()
    }

    pub fn instances(self, number: usize) -> Vec<String> {
        let keys: Vec<Key> =
            self.code().blocks.get(&number).map(|it| it.keys.all()).unwrap_or_default();
        self.resources(number)
            .iter()
            .flat_map(|it| keys.iter().map(move |key| format!("{it}{key}")))
            .collect()
    }

    /// The address of the outermost module call around a block, or of the block if it is in the root.
    pub fn outermost(self, number: usize) -> Option<String> {
        let block = self.code().blocks.get(&number)?;
        Some(if block.tier.depth() == 0 { self.local_address(number) } else { self.call(0) })
    }

    /// The HCL files by path. `moved` and similar blocks are derived from the `previous` version.
    pub fn files(self, previous: Option<Printer>) -> BTreeMap<String, String> {
        let root = root_file(self.prefix);
        let file = |depth: usize| {
            let mut blocks = self.variables(depth);
            blocks.extend((depth == 0).then(|| self.dependent_provider()).flatten());
            blocks.extend(self.blocks_at(depth).flat_map(|(number, _)| self.resource(number)));
            blocks.extend((depth < self.code().depth()).then(|| self.module_call(depth)));
            blocks.extend(self.outputs(depth));
            blocks.extend(previous.iter().flat_map(|it| self.refactorings(*it, depth)));
            let path = depth
                .checked_sub(1)
                .map_or(root.clone(), |it| format!("{}{}/main.tf", self.prefix, MODULES[it]));
            (path, blocks.join("\n"))
        };
        (0..=self.code().depth()).map(file).collect()
    }

    /// The aliased provider that is configured from a resource, if any stage uses it. Every version
    /// declares it, since an object cannot be destroyed without its provider.
    fn dependent_provider(self) -> Option<String> {
        let blocks = self.program.stages.iter().flat_map(|it| it.code.blocks.values());
        blocks.into_iter().find(|it| self.has_dependent_provider(it))?;
        let alias = set("alias", format!("\"{}other\"", self.prefix));
        let endpoints = self.code().provider_source().map(|it| set("endpoints", self.ids(it, 0)));
        Some(hcl(
            &format!("provider \"{PROVIDER}\""),
            &Vec::from_iter([alias].into_iter().chain(endpoints)),
            &[],
        ))
    }

    fn has_dependent_provider(self, block: &ResourceBlock) -> bool {
        self.is_cloud()
            && block.tier.depth() == 0
            && block.options.contains(&BlockOption::DependentProvider)
    }

    fn module_call(self, depth: usize) -> String {
        let source = format!(
            "\"{}/{}{}\"",
            if depth == 0 { "." } else { ".." },
            self.prefix,
            MODULES[depth]
        );
        let mut attributes = vec![set("source", source)];
        attributes.extend(repetition(self.code().calls[depth].keys));
        attributes.extend(self.arguments(depth));
        let waits = self.blocks_at(depth + 1).flat_map(|(number, _)| self.links(number));
        let mut waits = Vec::from_iter(
            waits
                .filter(|(need, link)| {
                    link.into == Sink::DependsOn && self.block(*need).tier.depth() == depth
                })
                .map(|it| self.local_address(it.0)),
        );
        waits.sort();
        waits.dedup();
        attributes.extend((!waits.is_empty()).then(|| set("depends_on", list(waits))));
        hcl(&header(&self.call(depth)), &attributes, &[])
    }
}

/// Turns an address into a block header: `module.a` becomes `module "a"`.
fn header(address: &str) -> String {
    let mut names = address.split('.');
    let kind = names.next().unwrap_or_default().to_owned();
    names.fold(kind, |all, name| format!("{all} \"{name}\""))
}
