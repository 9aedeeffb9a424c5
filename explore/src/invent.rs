//! Values made up from a variable's type and name, for when nothing gives one.

use std::collections::BTreeSet;

use tfchurn_sim::config::{Config, Constraint, NodeId};
use tfchurn_sim::value::{Digest, Rank, Text, Type, Value, made_up_text};

use crate::neighbour::words;

/// Enough for a first, a middle and a last.
const ELEMENTS: usize = 3;
const NAMES: [&str; ELEMENTS] = ["alpha", "bravo", "delta"];
const DEEPEST: usize = 5;

/// Which strings are made up, so that code may take them apart and validations pass them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vagueness {
    None,
    /// Ids, ARNs and the paths of files.
    Handles,
    /// Also those outside collections whose name suggests no form.
    Words,
}

#[derive(Clone, Copy)]
pub struct Inventor<'a> {
    /// Members that the code reads from elements whose type does not list them.
    pub members: &'a BTreeSet<Text>,
    /// Whether optional collections are filled and optional switches turned on.
    pub is_rich: bool,
    pub vagueness: Vagueness,
    /// Gives ranges that no other variable has.
    pub network: usize,
}

/// Values to try for a variable, the likeliest first.
pub fn options(config: &Config, node: NodeId, members: &BTreeSet<Text>) -> Vec<Value> {
    let (name, Some(variable)) = (&config[node].name, config[node].variable()) else {
        return Vec::new();
    };
    let earlier = config.root_variables().filter(|(_, other, _)| *other < name).count();
    let [lean, rich] = [false, true].map(|is_rich| Inventor {
        members,
        is_rich,
        vagueness: Vagueness::None,
        network: earlier % 250,
    });
    let shapes = match (variable.constraint.ty(), &variable.default) {
        (Type::Any, Some(Value::Seq(_))) => vec![Type::list(Type::String), Type::list(Type::Any)],
        (Type::Any, Some(Value::Map(_))) => vec![Type::map(Type::Any), Type::map(Type::String)],
        (Type::Any, Some(Value::Bool(_) | Value::Number(_) | Value::String(_))) => {
            variable.default.iter().map(Value::ty).collect()
        }
        (Type::Any, _) => vec![
            Type::String,
            Type::Number,
            Type::list(Type::String),
            Type::map(Type::Any),
            Type::list(Type::Any),
            Type::Bool,
        ],
        (Type::List(of) | Type::Set(of), _) if **of == Type::Any => {
            vec![Type::list(Type::String), Type::list(Type::Any)]
        }
        (Type::Map(of), _) if **of == Type::Any => {
            vec![Type::map(Type::String), Type::map(Type::Any)]
        }
        _ => Vec::new(),
    };
    let mut options: Vec<Value> = match shapes.is_empty() {
        true => [lean, rich, Inventor { vagueness: Vagueness::Handles, ..rich }]
            .iter()
            .map(|it| it.value(name, &variable.constraint, 0, 0))
            .collect(),
        false => shapes.into_iter().map(|ty| lean.value(name, &Constraint::of(ty), 0, 0)).collect(),
    };
    let admitted: Vec<Value> =
        config.validations(node).iter().flat_map(|it| words(&it.test)).map(Value::String).collect();
    match variable.constraint.ty() {
        Type::Bool => options = vec![true.into(), false.into()],
        Type::String | Type::Any => options.extend(admitted.into_iter().take(4)),
        Type::List(of) | Type::Set(of) if **of == Type::String && !admitted.is_empty() => {
            options.push(Value::tuple(admitted.into_iter().take(ELEMENTS).collect()));
        }
        _ => {}
    }
    if *variable.constraint.ty() != Type::Bool {
        let vaguest = Inventor { vagueness: Vagueness::Words, ..lean };
        options.push(vaguest.value(name, &variable.constraint, 0, 0));
    }
    options.dedup();
    options
}

impl Inventor<'_> {
    /// `position` tells an element from its siblings.
    pub fn value(
        self,
        name: &str,
        constraint: &Constraint,
        position: usize,
        depth: usize,
    ) -> Value {
        let length = if depth == 0 { ELEMENTS } else { 2 * usize::from(depth < DEEPEST) };
        // Elements are what findings show and edit, so they must be values that a user could give.
        let plainer = Inventor { vagueness: self.vagueness.min(Vagueness::Handles), ..self };
        let element = |at: usize| {
            plainer.value(name, &constraint.parts()[0], position * ELEMENTS + at, depth + 1)
        };
        match constraint.ty() {
            Type::Bool => true.into(),
            Type::Number => (if name.contains("port") { 8080 } else { 2 } + position).into(),
            Type::String => self.text(name, position),
            Type::Any if depth == 0 => self.text(name, position),
            Type::Any => self.record(position),
            Type::Map(of) if depth > 0 && of.is_primitive() && !self.members.is_empty() => {
                self.record(position)
            }
            Type::List(_) | Type::Set(_) => Value::tuple((0..length).map(element).collect()),
            Type::Map(_) => Value::object((0..length).map(|at| (NAMES[at].into(), element(at)))),
            Type::Tuple(_) => Value::tuple(
                constraint
                    .parts()
                    .iter()
                    .map(|it| self.value(name, it, position, depth + 1))
                    .collect(),
            ),
            Type::Object(object) => {
                let is_wanted = |(key, part): &(&Text, &Constraint)| {
                    let is_switch = *part.ty() == Type::Bool
                        && (key.starts_with("create") || key.starts_with("enable"));
                    !part.is_optional()
                        || self.members.contains(*key)
                        || (self.is_rich
                            && depth < 3
                            && (is_switch || part.ty().element().is_some()))
                };
                let members = object.keys.iter().zip(constraint.parts()).filter(is_wanted);
                Value::object(
                    members.map(|(key, part)| {
                        (key.clone(), self.value(key, part, position, depth + 1))
                    }),
                )
            }
        }
    }

    fn record(self, position: usize) -> Value {
        let names = self.members.iter().cloned().chain(["name".into()]);
        Value::object(names.map(|name| (name.clone(), self.text(&name, position))))
    }

    /// A string of the form that its name suggests.
    fn text(self, name: &str, position: usize) -> Value {
        let words: Vec<&str> =
            name.split('_').map(|word| word.strip_suffix('s').unwrap_or(word)).collect();
        let has = |any: &[&str]| any.iter().any(|word| words.contains(word));
        let last_is = |any: &[&str]| words.last().is_some_and(|last| any.contains(last));
        let own = format!("{}{}", NAMES[position % ELEMENTS], "x".repeat(position / ELEMENTS));
        let made_up = made_up_text(Rank::default(), Digest::default().and((name, position)));
        if self.vagueness >= Vagueness::Handles
            && last_is(&["arn", "id", "path", "file", "filename"])
        {
            return Value::String(made_up);
        }
        Value::string(&match () {
            () if last_is(&["arn"]) => format!("arn:aws:iam::123456789012:role/{own}"),
            () if last_is(&["id"]) => {
                format!("{}-{own}", words.iter().rev().nth(1).unwrap_or(&"id"))
            }
            () if last_is(&["name"]) => own,
            () if has(&["ipv6"]) && last_is(&["prefixe", "prefix"]) => position.to_string(),
            () if has(&["ipv6"]) => format!("2001:db8:{:x}:{position:x}00::/56", self.network),
            () if has(&["cidr"]) && !name.ends_with('s') && position == 0 => {
                format!("10.{}.0.0/16", self.network)
            }
            () if has(&["cidr", "range"]) || last_is(&["subnet", "prefixe", "space"]) => {
                format!("10.{}.{position}.0/24", self.network)
            }
            () if last_is(&["ip"]) => format!("10.{}.0.{}", self.network, position + 10),
            () if last_is(&["az", "zone"]) => {
                format!("us-east-1{}", char::from(b'a' + (position % 26) as u8))
            }
            () if last_is(&["region"]) => "us-east-1".into(),
            () if last_is(&["policy", "policie", "json", "document"]) => {
                format!("{{\"Id\":\"{own}\"}}")
            }
            () if last_is(&["port", "number", "count", "size", "priority"]) => {
                (100 + position).to_string()
            }
            () if last_is(&["version"]) => "1.30".into(),
            () if last_is(&["email", "member"]) => format!("{own}@example.com"),
            () if last_is(&["domain", "host"]) => format!("{own}.example.com"),
            () if self.vagueness == Vagueness::Words => made_up.into(),
            () => own,
        })
    }
}
