//! The layout of a `.tf.json` file: which keys are blocks, and how each attribute's strings are
//! parsed. JSON itself does not say, so this table follows Terraform's own block structure.

/// The kind of body in which a key appears.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BodyKind {
    File,
    Terraform,
    Cloud,
    Variable,
    Output,
    Module,
    Provider,
    Resource,
    Lifecycle,
    ActionTrigger,
    Provisioner,
    Dynamic,
    /// A block that a provider defines.
    Nested,
    /// `moved`, `removed` or `import`.
    Refactoring,
    Check,
    /// A body of attributes alone, whose strings are all parsed in the same way.
    Attributes(StringSyntax),
}

/// How a JSON string is parsed: as plain text, as a template, or as an expression.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StringSyntax {
    Literal,
    Template,
    Expression,
}

/// What a key in a body declares.
#[derive(Clone, Copy)]
pub(super) enum KeyRole {
    Attribute(StringSyntax),
    Block {
        labels: usize,
        body_kind: BodyKind,
    },
    /// An attribute or a nested block: only the provider's schema can tell.
    Either,
}

impl BodyKind {
    pub fn role(self, key: &str) -> KeyRole {
        use BodyKind::*;
        const TEMPLATES: BodyKind = Attributes(StringSyntax::Template);
        const LITERALS: BodyKind = Attributes(StringSyntax::Literal);
        let block = |labels, body_kind| KeyRole::Block { labels, body_kind };
        match (self, key) {
            (File, "terraform") => block(0, Terraform),
            (File, "variable") => block(1, Variable),
            (File, "locals") => block(0, TEMPLATES),
            (File, "output") => block(1, Output),
            (File, "module") => block(1, Module),
            (File, "provider") => block(1, Provider),
            (File, "resource" | "data" | "ephemeral" | "action") | (Check, "data") => {
                block(2, Resource)
            }
            (File, "moved" | "removed" | "import") => block(0, Refactoring),
            (File, "check") => block(1, Check),
            (Terraform, "required_providers") | (Cloud, "workspaces") => block(0, LITERALS),
            (Terraform, "backend" | "provider_meta") => block(1, LITERALS),
            (Terraform, "cloud") => block(0, Cloud),
            (Resource | Refactoring, "lifecycle") => block(0, Lifecycle),
            (Resource | Refactoring, "provisioner") => block(1, Provisioner),
            (Resource | Provider | Provisioner | Nested, "dynamic") => block(1, Dynamic),
            (Dynamic, "content") => block(0, Nested),
            (Lifecycle, "action_trigger") => block(0, ActionTrigger),
            (Variable, "validation")
            | (Output | Lifecycle, "precondition")
            | (Lifecycle, "postcondition")
            | (Resource | Refactoring | Provisioner, "connection")
            | (Check, "assert") => block(0, TEMPLATES),

            (Variable | Output, "type")
            | (Resource | Module | Output, "depends_on")
            | (Resource | Refactoring, "provider")
            | (Module, "providers")
            | (Lifecycle, "ignore_changes" | "replace_triggered_by")
            | (ActionTrigger, "events" | "actions")
            | (Provisioner, "when" | "on_failure")
            | (Dynamic, "iterator")
            | (Refactoring, "from" | "to") => KeyRole::Attribute(StringSyntax::Expression),

            (Terraform | Cloud, _)
            | (Variable, "default")
            | (Variable | Output, "description")
            | (Module, "source" | "version")
            | (Provider, "alias" | "version") => KeyRole::Attribute(StringSyntax::Literal),

            (Attributes(syntax), _) => KeyRole::Attribute(syntax),
            (Resource, "count" | "for_each") => KeyRole::Attribute(StringSyntax::Template),
            (Resource | Provider | Provisioner | Nested, _) => KeyRole::Either,
            _ => KeyRole::Attribute(StringSyntax::Template),
        }
    }
}
