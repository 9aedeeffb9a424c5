//! Renders the model of a generated repository as files.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::model::{ENVIRONMENTS, Layout, Origin, Repository, Resource, Root, Use, Way};

/// Choices of naming and placement that do not change what is deployed.
#[derive(Clone, Copy)]
pub struct Style<'a> {
    /// The folder of the roots' code, the prefix of root names, and the prefix of variable names.
    pub names: [&'a str; 3],
    /// Where a literal is written instead.
    pub literals: Origin,
    /// The address of the repository of the module that is not installed.
    pub remote: &'a str,
}

pub const PLAIN: Style = Style {
    names: ["stacks", "app", "value"],
    literals: Origin::Literal,
    remote: "git::https://example.com/parts.git",
};

/// The code of a module that stores a value in a resource, and returns `output`.
pub fn holder(output: &str) -> String {
    format!(
        "variable \"value\" {{\n  default = \"\"\n}}\nresource \"terraform_data\" \"it\" {{\n  triggers_replace = var.value\n}}\noutput \"value\" {{\n  value = \"{output}\"\n}}\n"
    )
}

const ROOT_HCL: &str = "remote_state {\n  backend  = \"local\"\n  generate = { path = \"backend.tf\", if_exists = \"overwrite\" }\n  \
    config   = { path = \"${get_parent_terragrunt_dir()}/../../states/${path_relative_to_include()}/${get_env(\"STAGE\", \"dev\")}.tfstate\" }\n}\n";
const INCLUDE: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";

pub struct Files<'a> {
    style: Style<'a>,
    pub all: BTreeMap<String, String>,
}

impl<'a> Style<'a> {
    pub fn root(&self, at: usize) -> String {
        format!("{}{at}", self.names[1])
    }

    pub fn variable(&self, name: impl std::fmt::Display) -> String {
        format!("{}_{name}", self.names[2])
    }

    /// The folder in which the root is run.
    pub fn home(&self, at: usize, layout: Layout, environment: &str) -> String {
        match layout {
            Layout::Units => format!("live/{environment}/{}", self.root(at)),
            Layout::UnitByEnvironment => format!("live/{}", self.root(at)),
            _ => format!("{}/{}", self.names[0], self.root(at)),
        }
    }

    /// The path is relative to the root's folder.
    pub fn variable_file(&self, at: usize, layout: Layout, environment: &str) -> Option<String> {
        match layout {
            Layout::Single => Some("terraform.tfvars".into()),
            Layout::Files(pattern) => {
                Some(pattern.replace("ENV", environment).replace("ROOT", &self.root(at)))
            }
            Layout::Declared => Some(format!("../../settings/{environment}-{at}.tfvars")),
            _ => None,
        }
    }

    pub fn files(self, repository: &Repository) -> Files<'a> {
        let mut files = Files { style: self, all: BTreeMap::new() };
        files.add("README.md", repository.readme);
        repository.roots.iter().enumerate().for_each(|(at, root)| files.root(at, root));
        files
    }
}

impl Files<'_> {
    fn add(&mut self, path: impl AsRef<str>, text: impl AsRef<str>) {
        let path = tfchurn_sim::config::tidy(path.as_ref().as_ref());
        *self.all.entry(path.to_str().unwrap().into()).or_default() += text.as_ref();
    }

    fn set(&mut self, path: impl Into<String>, text: impl Into<String>) {
        self.all.insert(path.into(), text.into());
    }

    fn root(&mut self, at: usize, root: &Root) {
        let style = self.style;
        let (folder, [stage, token]) = (
            format!("{}/{}", style.names[0], style.root(at)),
            ["stage", "token"].map(|it| style.variable(it)),
        );
        let is_unit = matches!(root.layout, Layout::Units | Layout::UnitByEnvironment);
        let mut code = if is_unit {
            String::new()
        } else {
            "terraform {\n  backend \"local\" {}\n}\n".to_owned()
        };
        let default = if root.layout == (Layout::Flag { has_default: true }) {
            "  default = \"dev\"\n"
        } else {
            ""
        };
        code += &match root.layout {
            Layout::Workspaces => "locals {\n  env = terraform.workspace\n}\n".into(),
            _ => format!(
                "variable \"{stage}\" {{\n{default}}}\nlocals {{\n  env = var.{stage}\n}}\n"
            ),
        };
        _ = writeln!(code, "variable \"{token}\" {{}}");
        root.resources.iter().for_each(|it| code += &self.resource(&folder, it));
        self.add(format!("{folder}/main.tf"), code);
        for (side, environment) in root.layout.environments().iter().enumerate() {
            let mut values = format!("{stage} = \"{environment}\"\n");
            for resource in root.resources.iter().filter(|it| it.origin == Origin::Variable) {
                _ = writeln!(
                    values,
                    "{} = \"{}\"",
                    style.variable(resource.id),
                    resource.values[side]
                );
            }
            if let Some(file) = style.variable_file(at, root.layout, environment) {
                self.add(format!("{folder}/{file}"), values);
                if root.layout == Layout::Declared {
                    self.add(
                        format!("{folder}/.tfchurn.hcl"),
                        format!(
                            "environment \"{environment}\" {{\n  var_files = [\"{file}\"]\n}}\n"
                        ),
                    );
                }
            } else if is_unit {
                self.unit(at, root, side, &folder, values);
            }
        }
    }

    fn unit(&mut self, at: usize, root: &Root, side: usize, code: &str, mut inputs: String) {
        let (style, mut blocks) = (self.style, String::new());
        let home = style.home(at, root.layout, ENVIRONMENTS[side]);
        let top = "../".repeat(home.split('/').count());
        if root.layout == Layout::UnitByEnvironment {
            inputs = format!("{} = get_env(\"STAGE\", \"dev\")\n", style.variable("stage"));
        }
        for Resource { id, values, .. } in
            root.resources.iter().filter(|it| it.origin == Origin::Dependency)
        {
            self.set(format!("{home}-r{id}/terragrunt.hcl"), format!("{INCLUDE}terraform {{\n  source = \"{top}modules/echo\"\n}}\ninputs = {{\n  value = \"{}\"\n}}\n", values[side]));
            self.set(
                "modules/echo/main.tf",
                "variable \"value\" {}\noutput \"value\" {\n  value = var.value\n}\n",
            );
            _ = writeln!(
                blocks,
                "dependency \"r{id}\" {{\n  config_path = \"../{}-r{id}\"\n}}",
                style.root(at)
            );
            _ = writeln!(inputs, "{} = dependency.r{id}.outputs.value", style.variable(id));
        }
        self.set("live/root.hcl", ROOT_HCL);
        self.set(format!("{home}/terragrunt.hcl"), format!("{INCLUDE}terraform {{\n  source = \"{top}/{code}\"\n}}\n{blocks}inputs = {{\n{inputs}}}\n"));
    }

    /// The blocks that give the resource's value, and the expression for it.
    fn value(
        &mut self,
        folder: &str,
        &Resource { id, origin, values: [dev, prod], .. }: &Resource,
    ) -> (String, String) {
        let (table, none) = (
            format!("locals {{\n  t{id} = {{ dev = \"{dev}\", prod = \"{prod}\" }}\n}}\n"),
            String::new(),
        );
        let call = |source: String| {
            (
                format!("module \"v{id}\" {{\n  source = \"{source}\"\n}}\n"),
                format!("module.v{id}.value"),
            )
        };
        match if origin == Origin::Literal { self.style.literals } else { origin } {
            Origin::Literal => (none, format!("\"{dev}\"")),
            Origin::Local => {
                (format!("locals {{\n  l{id} = \"{dev}\"\n}}\n"), format!("local.l{id}"))
            }
            Origin::SharedFile => {
                self.add("data/all.yaml", format!("r{id}: {dev}\n"));
                (
                    none,
                    format!(
                        "yamldecode(file(join(\"/\", [path.module, \"..\", \"..\", \"data\", \"all.yaml\"]))).r{id}"
                    ),
                )
            }
            Origin::Template => {
                self.add(format!("{folder}/r{id}.tpl"), format!("{dev}${{ending}}"));
                (none, format!("templatefile(\"${{path.module}}/r{id}.tpl\", {{ ending = \"\" }})"))
            }
            Origin::SharedModule => {
                self.add(
                    "modules/constants/main.tf",
                    format!("output \"r{id}\" {{\n  value = \"{dev}\"\n}}\n"),
                );
                (call("../../modules/constants".into()).0, format!("module.v{id}.r{id}"))
            }
            Origin::RemoteVersion => call(format!("{}?ref={dev}", self.style.remote)),
            Origin::Table => (table, format!("local.t{id}[local.env]")),
            Origin::Lookup => (table, format!("lookup(local.t{id}, local.env, \"none\")")),
            Origin::Conditional => {
                (none, format!("(local.env == \"prod\" ? \"{prod}\" : \"{dev}\")"))
            }
            Origin::ComputedPath => {
                ENVIRONMENTS
                    .iter()
                    .zip([dev, prod])
                    .for_each(|(name, it)| self.add(format!("data/r{id}/{name}.txt"), it));
                (none, format!("file(\"${{path.module}}/../../data/r{id}/${{local.env}}.txt\")"))
            }
            Origin::Listing => {
                ENVIRONMENTS
                    .iter()
                    .zip([dev, prod])
                    .for_each(|(name, it)| self.add(format!("{folder}/r{id}/{name}/{it}"), "x"));
                (none, format!("one(fileset(\"${{path.module}}/r{id}/${{local.env}}\", \"???\"))"))
            }
            Origin::Variable | Origin::Dependency => {
                let name = self.style.variable(id);
                (format!("variable \"{name}\" {{}}\n"), format!("var.{name}"))
            }
        }
    }

    fn resource(&mut self, folder: &str, resource: &Resource) -> String {
        let ((blocks, value), id) = (self.value(folder, resource), resource.id);
        let call = |source: &str| {
            format!(
                "{blocks}module \"r{id}\" {{\n  source = \"{source}\"\n  value  = {value}\n}}\n"
            )
        };
        let value = match resource.way {
            Way::Direct => value.clone(),
            Way::Upper => format!("upper({value})"),
            Way::WithToken => format!("\"${{var.{}}}-${{{value}}}\"", self.style.variable("token")),
            Way::IntoModule => {
                self.set("modules/holder/main.tf", holder(""));
                return call("../../modules/holder");
            }
            Way::IntoMissingModule => return call(&format!("{}?ref=ash", self.style.remote)),
        };
        let body = match resource.usage {
            Use::Forces => format!("triggers_replace = {value}"),
            Use::Key => format!("for_each = toset([{value}])"),
            Use::InPlace => format!("input = {value}"),
            Use::OnlyInProd => {
                format!("count = local.env == \"prod\" ? 1 : 0\n  triggers_replace = {value}")
            }
        };
        format!("{blocks}resource \"terraform_data\" \"r{id}\" {{\n  {body}\n}}\n")
    }
}
