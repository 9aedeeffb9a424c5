//! The declarations of a loaded configuration: a [`Node`], and the data that each [`NodeKind`]
//! holds. The other files in this folder build them from the syntax.

use std::sync::Arc;

use crate::address::{Address, Key, Mode, ResourceName};
use crate::provider::{FallbackVersion, Schema, TypeFacts, VersionFit};
use crate::source::Span;
use crate::term::{
    Constraint, LazyDependencies, ModuleId, NodeId, Reference, RepetitionKind, Slot, Term, TermKind,
};
use crate::value::{Keys, Text, Value};

/// The suffix of a provider reference with a computed key, such as `aws.by_region[each.key]`, where
/// each instance may use a different configuration.
pub(super) const BY_KEY: &str = "[*]";

/// One declaration.
#[derive(Debug)]
pub struct Node {
    /// The module that declares it.
    pub module: ModuleId,
    /// Where a module instance stores its value.
    pub slot: Slot,
    /// Its name without a prefix or a type, such as `web` for `aws_instance.web`.
    pub name: Text,
    /// The block's header, or a local's name.
    pub span: Span,
    /// The whole block.
    pub extent: Span,
    /// What it declares.
    pub kind: NodeKind,
    /// The nodes that its expressions refer to.
    pub references: Vec<Reference>,
    /// The nodes that its `depends_on` lists.
    pub depends_on: Vec<Reference>,
    /// How many cached values its evaluation needs, one for each subexpression that all its
    /// instances share.
    pub(crate) caches: usize,
    /// The declarations that its value or its `for_each` reads. A cached result is reused while
    /// their values are unchanged.
    pub(crate) dependencies: LazyDependencies,
}

/// What a node declares.
#[derive(Debug)]
pub enum NodeKind {
    /// An input variable.
    Variable(Box<Variable>),
    /// A variable's validations. They are a separate node because they may refer to nodes that
    /// depend on the variable.
    Validation(Vec<Condition>),
    /// A local value.
    Local(Term),
    /// An output value.
    Output {
        /// Its `value`.
        value: Term,
        /// Whether it sets `sensitive`.
        is_sensitive: bool,
        /// Its preconditions.
        conditions: Vec<Condition>,
    },
    /// A resource or a data source.
    Resource(Box<Resource>),
    /// The start of a module call, which creates the module's instances.
    CallStart {
        /// The call's `count` or `for_each`.
        repetition: Repetition,
        /// `None` if the module could not be loaded.
        module: Option<ModuleId>,
        /// The `source`, as it is written.
        source: Text,
    },
    /// The end of a module call, which gathers its outputs. It directly follows the call's start.
    CallEnd,
    /// A provider configuration. The node's value is the region.
    Provider(Box<ProviderBlock>),
}

/// A `variable` block.
#[derive(Debug)]
pub struct Variable {
    /// Its type, which is `any` if none is written.
    pub constraint: Constraint,
    /// Whether a `type` is written.
    pub is_typed: bool,
    /// Its default, converted to the type.
    pub default: Option<Value>,
    /// Whether it is `sensitive` or `ephemeral`.
    pub is_sensitive: bool,
    /// Whether it is `ephemeral`.
    pub is_ephemeral: bool,
    /// False if it sets `nullable = false`.
    pub is_nullable: bool,
    /// The argument that the module's caller passes. It is evaluated in the caller's scope.
    pub argument: Option<Term>,
    /// The name under which a step can edit the default, if the caller passes no argument.
    pub(crate) default_name: Option<Text>,
}

/// A `validation`, `precondition` or `postcondition` block.
#[derive(Debug)]
pub struct Condition {
    /// The `condition` expression.
    pub test: Term,
    /// The `error_message`, if it is plain text.
    pub message: Option<Text>,
    pub(crate) dependencies: LazyDependencies,
}

/// What decides the instances of a resource or a module call.
#[derive(Debug)]
pub enum Repetition {
    /// Exactly one instance, with no key.
    Single,
    /// OpenTofu's `enabled`: one instance with no key, or none.
    Enabled(Term),
    /// A `count`.
    Count(Term),
    /// A `for_each`.
    ForEach(Term),
}

impl Repetition {
    /// How the instances are keyed.
    pub fn kind(&self) -> RepetitionKind {
        match self {
            Repetition::Single | Repetition::Enabled(_) => RepetitionKind::Single,
            Repetition::Count(_) => RepetitionKind::Count,
            Repetition::ForEach(_) => RepetitionKind::ForEach,
        }
    }

    /// The expression of the `count`, `for_each` or `enabled`.
    pub fn term(&self) -> Option<&Term> {
        match self {
            Repetition::Single => None,
            Repetition::Enabled(term) | Repetition::Count(term) | Repetition::ForEach(term) => {
                Some(term)
            }
        }
    }
}

impl Node {
    /// The resource or data source that it declares, if any.
    pub fn resource(&self) -> Option<&Resource> {
        if let NodeKind::Resource(resource) = &self.kind { Some(resource) } else { None }
    }

    /// The variable that it declares, if any.
    pub fn variable(&self) -> Option<&Variable> {
        if let NodeKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// The terms of its value or its arguments, and of its `count` or `for_each`.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let main = match &self.kind {
            NodeKind::Local(term) | NodeKind::Output { value: term, .. } => Some(term),
            NodeKind::Variable(variable) => variable.argument.as_ref(),
            _ => self.repetition().and_then(Repetition::term),
        };
        main.into_iter()
            .chain(self.resource().into_iter().flat_map(|it| &it.arguments).map(|it| &it.term))
    }

    /// `None` unless it is a resource or the start of a module call.
    pub fn repetition(&self) -> Option<&Repetition> {
        match &self.kind {
            NodeKind::Resource(resource) => Some(&resource.repetition),
            NodeKind::CallStart { repetition, .. } => Some(repetition),
            _ => None,
        }
    }
}

/// The parts of a `provider` block that affect a plan.
#[derive(Debug)]
pub struct ProviderBlock {
    /// The `region` argument.
    pub region: Option<Term>,
    /// The arguments that say which server to connect to, such as `host`.
    pub addresses: Vec<Term>,
}

/// A `resource` or `data` block.
#[derive(Debug)]
pub struct Resource {
    /// Its address, without instance keys.
    pub name: Arc<ResourceName>,
    /// Its `count` or `for_each`.
    pub repetition: Repetition,
    /// Sorted by name. The nested blocks of one type are one argument.
    pub arguments: Vec<Argument>,
    /// The names of `arguments`, in the same order.
    pub argument_names: Keys,
    /// The type's schema, with a field assumed for each argument that it lacks.
    pub schema: Arc<Schema>,
    /// Whether the provider's schema is known.
    pub has_schema: bool,
    /// The provider version that the schema is from, if the code does not allow that version.
    pub fallback_version: Option<FallbackVersion>,
    /// How well the schema matches the provider's major version in use.
    pub fit: VersionFit,
    /// What is known of how the cloud treats this type.
    pub facts: Option<Arc<TypeFacts>>,
    /// Its `lifecycle` block.
    pub lifecycle: Lifecycle,
    /// Whether it is the data source of a `check` block, which is read at every apply.
    pub(crate) is_in_check: bool,
    /// The provider configuration that manages it, such as `aws.west`.
    pub provider: Text,
    /// `provider`, with the provider's name resolved through the facts' aliases, such as
    /// `google-beta` to `google`. It is equal for provider configurations that manage the same
    /// objects.
    pub(super) account: Text,
    /// Such as `hashicorp/aws`.
    pub provider_source: Text,
    /// The provider block that sets the region, for a data source whose result depends on it.
    pub(crate) region_from: Option<NodeId>,
}

/// One argument of a resource, or all its nested blocks of one type.
#[derive(Debug)]
pub struct Argument {
    /// The name of the argument or of the block type.
    pub name: Text,
    /// From the name to the end of the value.
    pub span: Span,
    /// Its value.
    pub term: Term,
    /// Its position in the schema.
    pub(crate) field: usize,
    pub(crate) dependencies: LazyDependencies,
}

impl Argument {
    /// Whether it is written as blocks, with no `=`.
    pub fn is_block(&self) -> bool {
        matches!(self.term.kind, TermKind::Blocks(_))
    }
}

/// The settings of a `lifecycle` block.
#[derive(Debug, Default)]
pub struct Lifecycle {
    /// Whether the block sets `create_before_destroy`. A resource can also inherit it.
    pub create_before_destroy: bool,
    /// Whether `destroy = false` is set, so that an old object is forgotten and not destroyed.
    pub forgets: bool,
    /// Where `prevent_destroy` is set.
    pub prevent_destroy: Option<Span>,
    /// The items of `ignore_changes`.
    pub ignored: Vec<Ignored>,
    /// The items of `replace_triggered_by`.
    pub triggers: Vec<ReplaceTrigger>,
    /// The `precondition` blocks.
    pub preconditions: Vec<Condition>,
    /// The `postcondition` blocks.
    pub postconditions: Vec<Condition>,
}

impl Lifecycle {
    /// Whether `ignore_changes` covers the whole of the argument `name`.
    pub fn ignores_all_of(&self, name: &str) -> bool {
        self.ignored.iter().any(|it| match &it.path[..] {
            [only] => only.key.as_str() == Some(name),
            path => path.is_empty(),
        })
    }
}

/// One item of `ignore_changes`. An empty path is `all`.
#[derive(Debug)]
pub struct Ignored {
    /// The argument's name, then the keys within it.
    pub path: Vec<IgnoredStep>,
    /// Where the item is written.
    pub span: Span,
}

/// One step in the path of an `ignore_changes` item.
#[derive(Debug)]
pub struct IgnoredStep {
    /// The attribute name or the index.
    pub key: Value,
    /// Whether it is written `[key]`, and not `.key`.
    pub is_index: bool,
}

/// One item of `replace_triggered_by`.
#[derive(Debug)]
pub struct ReplaceTrigger {
    /// The resource that it names.
    pub resource: NodeId,
    /// The instance key, if one is given.
    pub key: Option<Term>,
    /// The attribute, if one is named.
    pub path: Vec<Value>,
    /// Where the item is written.
    pub span: Span,
}

impl Resource {
    /// Whether it is a `resource` block, and not a `data` block.
    pub fn is_managed(&self) -> bool {
        self.name.block.mode == Mode::Managed
    }

    /// Returns a value that identifies the cloud account and region of an instance. Two instances
    /// can collide only if this returns the same value for both.
    pub fn account(&self, instance: &Address) -> (Text, Vec<Key>) {
        let keys =
            instance.module_keys.iter().chain([&instance.key]).filter(|it| **it != Key::None);
        (
            self.account.clone(),
            keys.take(usize::from(self.provider.ends_with(BY_KEY))).cloned().collect(),
        )
    }

    /// The argument `name`, if the block sets it.
    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.name == name)
    }
}
