//! One version of the code in a refactoring case, and how it is printed. The code has up to three
//! levels: a root, a module that the root calls with `for_each`, and a module inside that one.

use std::collections::BTreeMap;
use std::fmt::Write;

pub const FILES: [&str; 3] = ["main.tf", "env/main.tf", "env/app/main.tf"];

/// How a resource is repeated.
#[derive(Clone, Copy, PartialEq)]
pub enum Keying {
    None,
    Count,
    ForEach,
}

#[derive(Clone)]
pub struct CodeResource {
    pub name: String,
    /// A position in [`FILES`].
    pub depth: usize,
    pub keys: Keying,
    /// The resources that it depends on, which are in the same module or an outer one.
    pub needs: Vec<usize>,
    /// A number in `triggers_replace`, so that raising it replaces the resource.
    pub version: Option<usize>,
    pub create_before_destroy: bool,
    pub is_protected: bool,
}

#[derive(Clone)]
pub struct RefactoredCode {
    /// Keyed by a number that stays the same from one version to the next.
    pub resources: BTreeMap<usize, CodeResource>,
    /// How many of [`FILES`] exist.
    pub files: usize,
    pub app_name: &'static str,
    pub app_has_count: bool,
    pub has_optional: bool,
    pub has_validation: bool,
    pub has_dynamic: bool,
    pub refactorings: Vec<RefactoringBlock>,
}

/// A `moved`, `removed` or `import` block.
#[derive(Clone)]
pub struct RefactoringBlock {
    /// A position in [`FILES`].
    pub depth: usize,
    pub text: String,
}

impl CodeResource {
    pub fn address(&self) -> String {
        format!("terraform_data.{}", self.name)
    }
}

impl RefactoredCode {
    pub fn depends_on(&self, user: usize, need: usize) -> bool {
        self.resources[&user].needs.iter().any(|&it| it == need || self.depends_on(it, need))
    }

    pub fn texts(&self) -> Vec<String> {
        (0..self.files).map(|depth| self.text(depth)).collect()
    }

    /// The resources of outer modules whose ids must be passed to the module at `depth`.
    fn passed_to(&self, depth: usize) -> impl Iterator<Item = usize> {
        let is_needed = move |number| {
            self.resources.values().any(|it| it.depth >= depth && it.needs.contains(&number))
        };
        self.resources
            .iter()
            .filter(move |(number, it)| it.depth < depth && is_needed(**number))
            .map(|it| *it.0)
    }

    /// An expression for the resource's list of ids, which is the same however it is keyed.
    fn ids(&self, number: usize, depth: usize) -> String {
        match &self.resources[&number] {
            resource if resource.depth < depth => format!("var.ids_{number}"),
            resource if resource.keys == Keying::None => format!("[{}.id]", resource.address()),
            resource => format!("[for it in {} : it.id]", resource.address()),
        }
    }

    fn text(&self, depth: usize) -> String {
        let mut blocks =
            Vec::from_iter((depth == 0 && self.files > 1).then(|| self.environments()));
        blocks.extend(self.passed_to(depth).map(|it| format!("variable \"ids_{it}\" {{}}\n")));
        blocks.extend(
            self.resources.values().filter(|it| it.depth == depth).map(|it| self.resource(it)),
        );
        blocks.extend((depth == 0 && self.has_dynamic).then(|| self.dynamic()));
        if depth + 1 < self.files {
            let (name, source, keys) = match depth {
                0 => ("env", "env", "  for_each = var.envs\n"),
                _ => (self.app_name, "app", if self.app_has_count { "  count = 1\n" } else { "" }),
            };
            let passed = self
                .passed_to(depth + 1)
                .map(|it| format!("  ids_{it} = {}\n", self.ids(it, depth)));
            blocks.push(format!(
                "module \"{name}\" {{\n  source = \"./{source}\"\n{keys}{}}}\n",
                passed.collect::<String>()
            ));
        }
        blocks.extend(
            self.refactorings.iter().filter(|it| it.depth == depth).map(|it| it.text.clone()),
        );
        blocks.join("\n")
    }

    /// A resource with a `dynamic` block, which has content only while the first resource has one
    /// instance. It uses the tls provider, since `terraform_data` has no nested blocks.
    fn dynamic(&self) -> String {
        let first = self.resources.get(&0).filter(|it| it.depth == 0);
        let ids = first.map_or("[]".into(), |_| self.ids(0, 0));
        format!(
            r#"resource "tls_private_key" "key" {{
  algorithm = "ED25519"
}}

resource "tls_cert_request" "request" {{
  private_key_pem = tls_private_key.key.private_key_pem
  dynamic "subject" {{
    for_each = [for id in {ids} : id if length({ids}) == 1]
    content {{
      common_name = subject.value
    }}
  }}
}}
"#
        )
    }

    fn environments(&self) -> String {
        let ty = if self.has_optional {
            "  type = map(object({ size = optional(number, 1) }))\n"
        } else {
            ""
        };
        let validation = "  validation {\n    condition     = length(var.envs) > 0\n    error_message = \"There must be one.\"\n  }\n";
        let validation = if self.has_validation { validation } else { "" };
        format!("variable \"envs\" {{\n{ty}  default = {{ a = {{}}, b = {{}} }}\n{validation}}}\n")
    }

    fn resource(&self, resource: &CodeResource) -> String {
        let mut body = String::from(match resource.keys {
            Keying::None => "",
            Keying::Count => "  count = 2\n",
            Keying::ForEach => "  for_each = toset([\"x\", \"y\"])\n",
        });
        let ids = resource.needs.iter().map(|&it| self.ids(it, resource.depth));
        let triggers: Vec<String> =
            resource.version.iter().map(ToString::to_string).chain(ids).collect();
        if !triggers.is_empty() {
            _ = writeln!(body, "  triggers_replace = [{}]", triggers.join(", "));
        }
        let flags = [
            ("create_before_destroy", resource.create_before_destroy),
            ("prevent_destroy", resource.is_protected),
        ];
        let flags: String =
            flags.iter().filter(|it| it.1).map(|it| format!("    {} = true\n", it.0)).collect();
        if !flags.is_empty() {
            _ = write!(body, "  lifecycle {{\n{flags}  }}\n");
        }
        format!("resource \"terraform_data\" \"{}\" {{\n{body}}}\n", resource.name)
    }
}
