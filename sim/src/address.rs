//! The addresses of resources and their instances, such as `module.app["a"].aws_instance.web[0]`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::source::FileId;
use crate::syntax::{self, Expr, ExprKind};
use crate::value::{Text, Value, compare_names, quote, with_short_ids};

/// The key that distinguishes the instances of one resource or module call.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// The block has neither `count` nor `for_each`.
    #[default]
    None,
    /// A `count.index`.
    Index(usize),
    /// An `each.key`.
    Name(Text),
}

impl Key {
    /// Converts a literal index, such as the `0` of `web[0]` or the `"a"` of `web["a"]`, to a key.
    pub(crate) fn literal(expr: &Expr) -> Option<Key> {
        match &expr.kind {
            ExprKind::Number(index) => index.to_usize().map(Key::Index),
            ExprKind::String(name) => Some(Key::Name(name.clone())),
            _ => None,
        }
    }

    /// Converts a whole number or a string to a key.
    pub fn of(value: &Value) -> Option<Key> {
        match value.bare() {
            Value::Number(number) => number.to_usize().map(Key::Index),
            Value::String(name) => Some(Key::Name(name.clone())),
            _ => None,
        }
    }

    /// Returns the key as a number, a string or null.
    pub fn to_value(&self) -> Value {
        match self {
            Key::None => Value::NULL,
            Key::Index(index) => Value::from(*index),
            Key::Name(name) => Value::String(name.clone()),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Key::None => Ok(()),
            Key::Index(index) => write!(f, "[{index}]"),
            Key::Name(name) => write!(f, "[{}]", quote(&with_short_ids(name))),
        }
    }
}

/// Whether a block is a resource or a data source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    /// A `resource` block.
    Managed,
    /// A `data` block.
    Data,
}

/// A resource block within its module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockName {
    /// Whether it is a resource or a data source.
    pub mode: Mode,
    /// The resource type, such as `aws_instance`.
    pub kind: Text,
    /// The block's second label.
    pub name: Text,
}

impl fmt::Display for BlockName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.mode == Mode::Data { "data." } else { "" };
        write!(f, "{prefix}{}.{}", self.kind, self.name)
    }
}

/// The address of a resource block, without instance keys.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ResourceName {
    /// The names of the module calls that lead to the block, from the root.
    pub modules: Vec<Text>,
    /// The block within its module.
    pub block: BlockName,
}

impl Ord for ResourceName {
    fn cmp(&self, other: &ResourceName) -> Ordering {
        // The instances of a resource share one name, so most comparisons end here.
        if std::ptr::eq(self, other) {
            return Ordering::Equal;
        }
        let (left, right) = (&self.block, &other.block);
        (&self.modules, left.mode)
            .cmp(&(&other.modules, right.mode))
            .then_with(|| {
                if left.kind == right.kind { Ordering::Equal } else { left.kind.cmp(&right.kind) }
            })
            .then_with(|| compare_names(&left.name, &right.name))
    }
}

impl PartialOrd for ResourceName {
    fn partial_cmp(&self, other: &ResourceName) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.modules.iter().try_for_each(|module| write!(f, "module.{module}."))?;
        self.block.fmt(f)
    }
}

/// One instance of a resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// The resource block, which all its instances share.
    pub resource: Arc<ResourceName>,
    /// The key of each module call in `resource.modules`.
    pub module_keys: Arc<[Key]>,
    /// The instance's key within the resource.
    pub key: Key,
}

impl Address {
    /// Whether the instance is of a managed resource, and not of a data source.
    pub fn is_managed(&self) -> bool {
        self.resource.block.mode == Mode::Managed
    }

    /// Returns the module keys and the instance key, by which the instances of one resource are
    /// sorted.
    pub fn keys(&self) -> (&[Key], &Key) {
        (&self.module_keys, &self.key)
    }

    /// Converts the address to a pattern with the same keys.
    pub fn to_pattern(&self) -> Pattern {
        let modules = self.resource.modules.iter().cloned().zip(self.module_keys.iter().cloned());
        Pattern {
            modules: modules.collect(),
            resource: Some((self.resource.block.clone(), self.key.clone())),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (module, key) in self.resource.modules.iter().zip(self.module_keys.iter()) {
            write!(f, "module.{module}{key}.")?;
        }
        write!(f, "{}{}", self.resource.block, self.key)
    }
}

/// An address as users write it: a module, a resource, or an instance of either. If the last part
/// has no key, it matches every key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    /// The name and the key of each module call, from the root.
    pub modules: Vec<(Text, Key)>,
    /// The resource and its key. `None` if the pattern names a whole module.
    pub resource: Option<(BlockName, Key)>,
}

impl Pattern {
    /// Reads a pattern from an expression such as the `from` of a `moved` block.
    pub fn from_expr(expr: &Expr) -> Option<Pattern> {
        let mut names = keyed_names(expr)?.into_iter();
        let mut modules = Vec::new();
        let mut mode = Mode::Managed;
        while let Some((first, Key::None)) = names.next() {
            if first == "data" && mode == Mode::Managed {
                mode = Mode::Data;
                continue;
            }
            let (name, key) = names.next()?;
            let resource = if first == "module" && mode == Mode::Managed {
                modules.push((name, key));
                None
            } else {
                Some((BlockName { mode, kind: first, name }, key))
            };
            if resource.is_some() || names.len() == 0 {
                return (names.len() == 0).then_some(Pattern { modules, resource });
            }
        }
        None
    }

    /// Returns the one instance that the pattern names, where a missing key means `Key::None`.
    /// Returns `None` for a module.
    pub fn to_address(&self) -> Option<Address> {
        let (block, key) = self.resource.clone()?;
        let (modules, keys): (_, Vec<_>) = self.modules.iter().cloned().unzip();
        Some(Address {
            resource: Arc::new(ResourceName { modules, block }),
            module_keys: keys.into(),
            key,
        })
    }

    /// Whether some instance of `resource` could match.
    pub fn may_match(&self, resource: &ResourceName) -> bool {
        let modules = self.modules.iter().map(|(name, _)| name);
        match &self.resource {
            Some((block, _)) => *block == resource.block && modules.eq(&resource.modules),
            None => modules.eq(resource.modules.iter().take(self.modules.len())),
        }
    }

    /// Whether the pattern names the instance at `address`, its resource, or a module around it.
    pub fn matches(&self, address: &Address) -> bool {
        let keys =
            self.modules.iter().map(|(_, key)| key).chain(self.resource.iter().map(|(_, key)| key));
        let last = self.modules.len().saturating_sub(usize::from(self.resource.is_none()));
        let mut pairs = keys.zip(address.module_keys.iter().chain([&address.key])).enumerate();
        self.may_match(&address.resource)
            && pairs
                .all(|(at, (wanted, key))| wanted == key || (at == last && *wanted == Key::None))
    }
}

/// Splits an expression such as `a.b[0].c` into its names, each with the key that follows it.
fn keyed_names(expr: &Expr) -> Option<Vec<(Text, Key)>> {
    match &expr.kind {
        ExprKind::Variable(name) => Some(vec![(name.clone(), Key::None)]),
        ExprKind::Attribute(base, name) => {
            let mut names = keyed_names(base)?;
            names.push((name.text.clone(), Key::None));
            Some(names)
        }
        ExprKind::Index(base, key) => {
            let mut names = keyed_names(base)?;
            names.last_mut().filter(|(_, key)| *key == Key::None)?.1 = Key::literal(key)?;
            Some(names)
        }
        _ => None,
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let modules = self.modules.iter().map(|(name, key)| format!("module.{name}{key}"));
        let resource = self.resource.iter().map(|(block, key)| format!("{block}{key}"));
        f.write_str(&modules.chain(resource).collect::<Vec<_>>().join("."))
    }
}

/// The error for text that is not an address.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{0}` is not an address such as `aws_instance.node[0]` or `module.app.aws_eip.ip[\"a\"]`")]
pub struct MalformedAddress(String);

impl FromStr for Pattern {
    type Err = MalformedAddress;

    fn from_str(text: &str) -> Result<Pattern, MalformedAddress> {
        let expr = syntax::parse_expression(text, FileId::default()).ok();
        expr.as_ref().and_then(Pattern::from_expr).ok_or_else(|| MalformedAddress(text.into()))
    }
}

impl FromStr for Address {
    type Err = MalformedAddress;

    fn from_str(text: &str) -> Result<Address, MalformedAddress> {
        text.parse::<Pattern>()?.to_address().ok_or_else(|| MalformedAddress(text.into()))
    }
}

macro_rules! serde_as_text {
    ($($name:ty),+) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}

serde_as_text!(Address, Pattern);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_print_as_they_parse() {
        for text in ["a.b", "data.a.b[2]", r#"module.m["x y"].module.n[0].a.b["$${k}\""]"#] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        for malformed in ["a", "a.b.c", "a[0].b", "module.m", "a.b[0][1]", "a.b[k]", "data.a"] {
            assert!(malformed.parse::<Address>().is_err(), "{malformed}");
        }
    }

    #[test]
    fn a_key_missing_at_the_end_matches_every_key() {
        let address: Address = "module.m[1].a.b[0]".parse().unwrap();
        for (pattern, matches) in [
            ("module.m", true),
            ("module.m[1].a.b", true),
            ("module.m[0]", false),
            ("module.m.a.b", false),
            ("module.m[1].a.b[1]", false),
            ("a.b", false),
        ] {
            assert_eq!(pattern.parse::<Pattern>().unwrap().matches(&address), matches, "{pattern}");
        }
    }
}
