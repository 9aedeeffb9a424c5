//! Prints a generated graph as HCL files.

use std::collections::BTreeMap;

use tfchurn_sim::semantics::Feature;

use super::answer::first_names;
use super::forms::LinkEffect;
use super::graph::{
    GraphResource, LinkReach, POOL_NAMES, Placement, ResourceGraph, ResourceLink, Theme,
};

const ROOT_FILE: &str = "main.tf";

/// The files printed so far.
pub(super) struct PrintedFiles {
    pub files: BTreeMap<String, String>,
    is_modern: bool,
    resource_type: (&'static str, &'static str),
}

/// Returns `template` with each `@NAME` replaced by `meaning(NAME)`, or kept if that is `None`.
fn expand(template: &str, meaning: &dyn Fn(&str) -> Option<String>) -> String {
    let mut pieces = template.split('@');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) =
            piece.split_at(piece.find(|c: char| !c.is_ascii_uppercase()).unwrap_or(piece.len()));
        text += &meaning(name).unwrap_or_else(|| format!("@{name}"));
        text += rest;
    }
    text
}

impl PrintedFiles {
    pub fn new(graph: &ResourceGraph) -> PrintedFiles {
        let mut printed = PrintedFiles {
            files: BTreeMap::new(),
            is_modern: graph.is_modern(),
            resource_type: graph.resource_type(),
        };
        for (at, pool) in graph
            .pools
            .iter()
            .enumerate()
            .filter(|(at, _)| graph.resources.iter().any(|it| it.pool == Some(*at)))
        {
            let settings = match pool.is_named {
                true => format!("type    = set(string)\n  default = {:?}", first_names(pool.size)),
                false => format!("default = {}", pool.size),
            };
            printed.add(&format!("variable \"{}\" {{\n  {settings}\n}}", POOL_NAMES[at]));
        }
        for (at, resource) in graph.resources.iter().enumerate() {
            let is_name_read = |link: &ResourceLink| link.target == at && link.form.reads_name();
            let has_name = graph.theme == Theme::Cloud
                || graph.resources.iter().flat_map(|it| &it.links).any(is_name_read);
            Writer { graph, resource, printed: &mut printed, inputs: Vec::new() }.write(has_name);
        }
        printed
    }

    /// Adds blocks to the root module.
    pub fn add(&mut self, blocks: &str) {
        self.add_to(ROOT_FILE.into(), blocks);
    }

    pub fn add_module(&mut self, name: &str, blocks: &str) {
        self.add_to(format!("{name}/{ROOT_FILE}"), blocks);
    }

    fn add_to(&mut self, path: String, blocks: &str) {
        let (kind, argument) = self.resource_type;
        let blocks = expand(blocks, &|name| {
            [("TYPE", kind), ("ARG", argument)].iter().find(|it| it.0 == name).map(|it| it.1.into())
        });
        let file = self.files.entry(path).or_default();
        if !file.is_empty() {
            file.push('\n');
        }
        for line in blocks.lines().filter(|line| line.is_empty() || !line.trim().is_empty()) {
            for c in line.chars() {
                match c {
                    '«' | '»' | '‹' | '›' if self.is_modern => {}
                    '«' => file.push_str("\"${"),
                    '»' => file.push_str("}\""),
                    '‹' | '›' => file.push('"'),
                    _ => file.push(c),
                }
            }
            file.push('\n');
        }
    }
}

/// A variable of the module that wraps a resource.
struct ModuleInput {
    name: String,
    /// The default as HCL, from which 0.11 infers the type.
    default: &'static str,
    /// The expression that the caller passes.
    value: String,
}

/// Prints one resource, with its helpers and its module.
struct Writer<'a> {
    graph: &'a ResourceGraph,
    resource: &'a GraphResource,
    printed: &'a mut PrintedFiles,
    /// The variables of the resource's module, if it has one.
    inputs: Vec<ModuleInput>,
}

impl Writer<'_> {
    fn write(mut self, has_name: bool) {
        let GraphResource { name, place, .. } = *self.resource;
        let label = match self.resource.pool {
            Some(_) => format!("\"{name}-${{{}}}\"", self.key()),
            None => format!("\"{name}\""),
        };
        let mut members: Vec<_> =
            has_name.then(|| ("name".to_owned(), label)).into_iter().collect();
        let mut triggers = Vec::new();
        for (at, link) in self.resource.links.iter().enumerate() {
            let member_name = format!("{}_{at}", self.graph.resources[link.target].name);
            match (link.form.effect, self.link_expression(link, &member_name)) {
                (LinkEffect::Triggers, expression) => triggers.push(expression),
                (_, expression) if expression.starts_with("https") => {
                    members.push((member_name, format!("\"{expression}\"")))
                }
                (_, expression) if expression == "\"same\"" => {}
                (_, expression) => members.push((member_name, format!("«{expression}»"))),
            }
        }
        if place == Placement::AsModule {
            for (member, value) in &mut members {
                self.inputs.push(ModuleInput {
                    name: format!("the_{member}"),
                    default: "\"\"",
                    value: std::mem::replace(value, format!("var.the_{member}")),
                });
            }
        }
        let repetition = match place {
            Placement::Root => self.root_repetition(),
            Placement::InModule => self.repetition("var.instances"),
            Placement::AsModule => String::new(),
        };
        let block = self.block(repetition, &members, &triggers);
        if place == Placement::Root { self.printed.add(&block) } else { self.write_module(&block) }
    }

    fn block(
        &self,
        repetition: String,
        members: &[(String, String)],
        triggers: &[String],
    ) -> String {
        let lines = |lines: Vec<String>| {
            lines.iter().map(|line| format!("    {line}\n")).collect::<String>()
        };
        let members =
            lines(members.iter().map(|(name, value)| format!("{name} = {value}")).collect());
        let first =
            self.resource.create_before_destroy.then(|| "create_before_destroy = true".to_owned());
        let triggers = (!triggers.is_empty())
            .then(|| format!("replace_triggered_by = [{}]", triggers.join(", ")));
        let lifecycle = lines(first.into_iter().chain(triggers).collect());
        let sections = [
            (!repetition.is_empty()).then(|| format!("  {repetition}\n")),
            (!members.is_empty()).then(|| format!("  @ARG = {{\n{members}  }}\n")),
            (!lifecycle.is_empty()).then(|| format!("  lifecycle {{\n{lifecycle}  }}\n")),
        ];
        let body = sections.into_iter().flatten().collect::<Vec<_>>().join("\n");
        format!(
            "resource \"@TYPE\" \"{}\" {{{}{body}}}",
            self.resource.name,
            if body.is_empty() { "" } else { "\n" }
        )
    }

    fn write_module(mut self, block: &str) {
        let (name, pool) = (self.resource.name, self.pool_variable(self.resource));
        let address = format!("@TYPE.{name}");
        let (repetition, output) = match (self.resource.place, self.graph.is_named(self.resource)) {
            (Placement::AsModule, _) => (self.repetition(&pool), format!("{address}.id")),
            (_, true) => (String::new(), format!("{{ for key, it in {address} : key => it.id }}")),
            (_, false) => (String::new(), self.across_modules(&format!("{address}.*.id"))),
        };
        if self.resource.place == Placement::InModule {
            let value = format!("«{pool}»");
            self.inputs.push(ModuleInput { name: "instances".into(), default: "0", value });
        }
        let arguments: String =
            self.inputs.iter().map(|it| format!("  {} = {}\n", it.name, it.value)).collect();
        self.printed.add(&format!(
            "module \"{name}\" {{\n  source = \"./{name}\"\n  {repetition}\n{arguments}}}"
        ));
        for ModuleInput { name: input, default, .. } in &self.inputs {
            self.printed
                .add_module(name, &format!("variable \"{input}\" {{\n  default = {default}\n}}"));
        }
        self.printed
            .add_module(name, &format!("{block}\n\noutput \"ids\" {{\n  value = {output}\n}}"));
    }

    /// Writes a list that is passed into or out of a module. Releases up to 0.11 accept `["${list}"]`
    /// for the list itself, and the oldest require that form.
    fn across_modules(&self, list: &str) -> String {
        let is_bracketed = !self.graph.features.has(Feature::BareSplats)
            || (self.graph.has_flat_brackets() && self.resource.links.len() == 1);
        if is_bracketed { format!("[«{list}»]") } else { format!("«{list}»") }
    }

    fn pool_variable(&self, resource: &GraphResource) -> String {
        resource.pool.map(|pool| format!("var.{}", POOL_NAMES[pool])).unwrap_or_default()
    }

    fn key(&self) -> &'static str {
        if self.graph.is_named(self.resource) { "each.key" } else { "count.index" }
    }

    fn repetition(&self, over: &str) -> String {
        match self.resource.pool {
            None => String::new(),
            Some(_) if self.graph.is_named(self.resource) => format!("for_each = {over}"),
            Some(_) => format!("count = «{over}»"),
        }
    }

    fn root_repetition(&self) -> String {
        self.repetition(
            &match self.resource.repetition_source.map(|at| &self.graph.resources[at]) {
                None => self.pool_variable(self.resource),
                Some(leader) if self.graph.is_named(leader) => format!("@TYPE.{}", leader.name),
                Some(leader) => format!("length(@TYPE.{}.*.id)", leader.name),
            },
        )
    }

    /// An expression for the ids of `target`, as written in the root module. It is a map under
    /// `for_each`, a list under `count`, and otherwise a single id.
    fn ids(&self, target: &GraphResource) -> String {
        let name = target.name;
        match (target.place, self.graph.is_named(target)) {
            _ if target.pool.is_none() => format!("@TYPE.{name}.id"),
            (Placement::Root, false) => format!("@TYPE.{name}.*.id"),
            (Placement::Root, true) => format!("{{ for key, it in @TYPE.{name} : key => it.id }}"),
            (Placement::InModule, _) => format!("module.{name}.ids"),
            (Placement::AsModule, false) => format!("module.{name}.*.ids"),
            (Placement::AsModule, true) => {
                format!("{{ for key, it in module.{name} : key => it.ids }}")
            }
        }
    }

    /// Returns the link's expression. Also prints its helpers, and adds the module inputs that it needs.
    fn link_expression(&mut self, link: &ResourceLink, member: &str) -> String {
        let target = &self.graph.resources[link.target];
        let (is_named, key) = (self.graph.is_named(target), self.key());
        let mut ids = self.ids(target);
        if self.resource.place == Placement::InModule {
            let (default, value) = if target.pool.is_some() && !is_named {
                ("[]", self.across_modules(&ids))
            } else {
                ("\"\"", format!("«{ids}»"))
            };
            self.inputs.push(ModuleInput { name: member.into(), default, value });
            ids = format!("var.{member}");
        }
        let are_both_in_root =
            target.place == Placement::Root && self.resource.place != Placement::InModule;
        let one = match link.reach {
            _ if target.pool.is_none() => ids.clone(),
            LinkReach::SameKey if is_named && are_both_in_root => {
                format!("@TYPE.{}[{key}].id", target.name)
            }
            LinkReach::First if are_both_in_root => format!("@TYPE.{}.0.id", target.name),
            LinkReach::First => format!("{ids}[0]"),
            _ => format!("{ids}[{key}]"),
        };
        let helper = format!("{}_{member}", self.resource.name);
        let meaning = |name: &str| {
            Some(match name {
                "R" => format!("@TYPE.{}", target.name),
                "IDS" if is_named => format!("values({ids})"),
                "IDS" | "MAP" => ids.clone(),
                "ID" => one.clone(),
                "KEY" => key.into(),
                "H" => helper.clone(),
                "REPEAT" => self.repetition(&self.pool_variable(self.resource)),
                "AT" => self.resource.pool.map(|_| format!("[{key}]")).unwrap_or_default(),
                "SIZE" => self.pool_variable(target),
                _ => return None,
            })
        };
        let [expression, blocks, module] =
            [link.form.spelling, link.form.helper, link.form.module].map(|it| expand(it, &meaning));
        if !blocks.is_empty() {
            self.printed.add(&blocks);
        }
        if !module.is_empty() {
            self.printed.add_module(&helper, &module);
        }
        expression
    }
}
