//! Invents a value from a variable's type and name, for variables that get none from the user or an example.

use std::collections::BTreeMap;

use tfchurn_sim::config::{Config, Constraint, NodeId};
use tfchurn_sim::value::{Text, Type, Value};

use crate::hints::{self, Hints};
use crate::inputs::is_blank;

/// The length of an invented collection: enough to have a first, a middle and a last element.
const ELEMENTS: usize = 3;
/// The keys of invented maps, and the words in invented strings.
pub const NAMES: [&str; ELEMENTS] = ["alpha", "bravo", "delta"];
const MAX_DEPTH: usize = 5;
const NETWORKS: usize = 250;

/// Which optional members of an object are given.
#[derive(Clone, Copy, PartialEq)]
pub enum OptionalMembers<'a> {
    Lean,
    /// Members with this name, and the members that contain one.
    With(&'a Text),
    /// Collections, and switches that turn something on.
    Rich,
    All,
}

/// Invents the values for one variable.
#[derive(Clone, Copy)]
pub struct Inventor<'a> {
    pub optional_members: OptionalMembers<'a>,
    /// A number that is unique to the variable, and is used in its address ranges, as in `10.N.0.0/16`.
    pub network: usize,
    pub hints: &'a Hints,
}

/// The values to try for each root variable.
pub struct ValueOptions<'a> {
    config: &'a Config,
    /// The values that examples give each variable.
    pub seen: BTreeMap<Text, Vec<Value>>,
    /// The names of the root variables, sorted.
    names: Vec<&'a Text>,
    hints: Hints,
}

impl<'a> ValueOptions<'a> {
    pub fn new(config: &'a Config, seen: BTreeMap<Text, Vec<Value>>) -> ValueOptions<'a> {
        let mut names: Vec<&Text> = config.root_variables().map(|(_, name, _)| name).collect();
        names.sort();
        ValueOptions { config, seen, names, hints: hints::in_code(config) }
    }

    pub fn inventor(&self, name: &Text, optional_members: OptionalMembers<'a>) -> Inventor<'_> {
        let network = self.names.partition_point(|it| *it < name) % NETWORKS;
        Inventor { optional_members, network, hints: &self.hints }
    }

    /// The values to try for one variable, the likeliest first. None of them is blank.
    pub fn of(&self, node: NodeId) -> Vec<Value> {
        let (name, Some(variable)) = (&self.config[node].name, self.config[node].variable()) else {
            return Vec::new();
        };
        let lean = self.inventor(name, OptionalMembers::Lean);
        let seen = self.seen.get(name).into_iter().flatten().find(|it| !is_blank(it));
        let mut options = Vec::from_iter(seen.cloned());
        let ty = match (variable.constraint.ty(), &variable.default) {
            (Type::Any, Some(Value::Seq(_))) => Type::list(Type::Any),
            (Type::Any, Some(Value::Map(_))) => Type::map(Type::Any),
            (Type::Any, Some(default)) => default.ty(),
            (declared, _) => declared.clone(),
        };
        match &ty {
            Type::List(of) | Type::Set(of) | Type::Map(of) if **of == Type::Any => {
                let around = if matches!(ty, Type::Map(_)) { Type::map } else { Type::list };
                let shapes = [Type::String, Type::Any].map(|of| Constraint::of(around(of)));
                options.extend(shapes.iter().map(|it| lean.value(name, it, 0, 0)));
            }
            _ if !variable.is_typed => options.push(lean.value(name, &Constraint::of(ty), 0, 0)),
            _ => options.extend(
                [OptionalMembers::Lean, OptionalMembers::Rich, OptionalMembers::All].map(
                    |optional_members| {
                        Inventor { optional_members, ..lean }.value(
                            name,
                            &variable.constraint,
                            0,
                            0,
                        )
                    },
                ),
            ),
        }
        options.dedup();
        options
    }
}

impl Inventor<'_> {
    /// Invents a value that meets `constraint`. `position` makes an element differ from its siblings.
    pub fn value(
        self,
        name: &str,
        constraint: &Constraint,
        position: usize,
        depth: usize,
    ) -> Value {
        let length = if depth == 0 { ELEMENTS } else { 2 * usize::from(depth < MAX_DEPTH) };
        let element = |at: usize| {
            self.value(name, &constraint.parts()[0], position * ELEMENTS + at, depth + 1)
        };
        match constraint.ty() {
            Type::Bool => true.into(),
            Type::Number => {
                let is_port = name.split('_').any(|word| matches!(word, "port" | "ports"));
                (if is_port { 8080 } else { 2 } + position).into()
            }
            Type::String
                if depth > 0
                    && let Some(words) = self.hints.get(name) =>
            {
                Value::String(words[(position + position / ELEMENTS) % words.len()].clone())
            }
            Type::String => self.text(name, position),
            Type::Any if depth == 0 => self.text(name, position),
            Type::Any => Value::object([("name".into(), self.text("name", position))]),
            Type::List(_) | Type::Set(_) => Value::tuple((0..length).map(element).collect()),
            Type::Map(_) => Value::object((0..length).map(|at| (NAMES[at].into(), element(at)))),
            Type::Tuple(_) => {
                let parts = constraint.parts().iter();
                Value::tuple(parts.map(|it| self.value(name, it, position, depth + 1)).collect())
            }
            Type::Object(object) => {
                let members = object.keys.iter().zip(constraint.parts());
                let members = members.filter(|(key, part)| self.wants(key, part, depth));
                Value::object(
                    members
                        .map(|(key, it)| (key.clone(), self.value(key, it, position, depth + 1))),
                )
            }
        }
    }

    fn wants(self, key: &Text, member: &Constraint, depth: usize) -> bool {
        fn leads_to(name: &Text, ty: &Type) -> bool {
            matches!(ty, Type::Object(it) if it.keys.contains(name))
                || ty.parts().iter().any(|part| leads_to(name, part))
        }
        let is_switch =
            *member.ty() == Type::Bool && (key.starts_with("create") || key.starts_with("enable"));
        !member.is_optional()
            || match self.optional_members {
                OptionalMembers::Lean => false,
                OptionalMembers::With(name) => key == name || leads_to(name, member.ty()),
                OptionalMembers::Rich => {
                    depth < 3
                        && (is_switch
                            || self.hints.contains_key(key)
                            || member.ty().element().is_some())
                }
                OptionalMembers::All => depth < 3,
            }
    }

    /// A string of the form that its name suggests.
    pub fn text(self, name: &str, position: usize) -> Value {
        let words: Vec<&str> =
            name.split('_').map(|word| word.strip_suffix('s').unwrap_or(word)).collect();
        let has = |any: &[&str]| any.iter().any(|word| words.contains(word));
        let last_is = |any: &[&str]| words.last().is_some_and(|last| any.contains(last));
        let label = format!("{}{}", NAMES[position % ELEMENTS], "x".repeat(position / ELEMENTS));
        Value::string(&match () {
            () if last_is(&["arn"]) => format!("arn:aws:iam::123456789012:role/{label}"),
            () if name.ends_with("account_id") => format!("1234567890{:02}", position % 100),
            () if last_is(&["id"]) => {
                format!("{}-{label}", words.iter().rev().nth(1).unwrap_or(&"id"))
            }
            () if last_is(&["name"]) => label,
            () if has(&["ipv6"]) && last_is(&["prefixe", "prefix"]) => position.to_string(),
            () if has(&["ipv6"]) => format!("2001:db8:{:x}:{position:x}00::/56", self.network),
            () if has(&["cidr"]) && !name.ends_with('s') && position == 0 => {
                format!("10.{}.0.0/16", self.network)
            }
            () if has(&["port"]) && has(&["range"]) => (100 + position).to_string(),
            () if has(&["cidr", "range"]) || last_is(&["subnet", "prefixe", "space"]) => {
                format!("10.{}.{position}.0/24", self.network)
            }
            () if last_is(&["ip"]) => format!("10.{}.0.{}", self.network, position + 10),
            () if last_is(&["az", "zone"]) => {
                format!("us-east-1{}", char::from(b'a' + (position % 26) as u8))
            }
            () if last_is(&["region"]) => "us-east-1".into(),
            () if last_is(&["policy", "policie", "json", "document"]) => {
                format!("{{\"Id\":\"{label}\"}}")
            }
            () if last_is(&["count"]) => "2".into(),
            () if last_is(&["port", "number", "size", "priority"]) => (100 + position).to_string(),
            () if last_is(&["version"]) => "1.30".into(),
            () if last_is(&["email", "member"]) => format!("{label}@example.com"),
            () if last_is(&["domain", "host"]) => format!("{label}.example.com"),
            () => label,
        })
    }
}
