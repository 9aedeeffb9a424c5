//! A value of the plugin protocol, and its conversions to and from MessagePack and JSON.

use std::collections::BTreeMap;

use rmpv::Value as Packed;
use serde_json::Value as Json;
use tfchurn_sim::value::Text;

#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Datum {
    #[default]
    Null,
    Unknown,
    Bool(bool),
    Number(f64),
    String(String),
    /// A type, as JSON. The protocol sends a value of type `any` as a list of its type and the value.
    Bytes(Vec<u8>),
    List(Vec<Datum>),
    Map(BTreeMap<Text, Datum>),
}

impl Datum {
    pub fn get(&self, name: &str) -> &Datum {
        if let Datum::Map(map) = self { map.get(name) } else { None }.unwrap_or(&Datum::Null)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Datum> {
        if let Datum::Map(map) = self { map.get_mut(name) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Datum::String(text) = self { Some(text) } else { None }
    }

    pub fn set(&mut self, name: &Text, value: Datum) {
        if let Datum::Map(map) = self {
            map.insert(name.clone(), value);
        }
    }

    pub fn is_blank(&self) -> bool {
        match self {
            Datum::List(items) => items.is_empty(),
            Datum::Map(map) => map.is_empty(),
            other => *other == Datum::Null,
        }
    }

    pub fn has_unknown(&self) -> bool {
        match self {
            Datum::List(items) => items.iter().any(Datum::has_unknown),
            Datum::Map(map) => map.values().any(Datum::has_unknown),
            other => *other == Datum::Unknown,
        }
    }

    /// A copy in which each string that satisfies `is_hidden` is unknown.
    pub fn hiding(&self, is_hidden: &dyn Fn(&str) -> bool) -> Datum {
        match self {
            Datum::String(text) if is_hidden(text) => Datum::Unknown,
            Datum::List(items) => {
                Datum::List(items.iter().map(|it| it.hiding(is_hidden)).collect())
            }
            Datum::Map(map) => Datum::Map(
                map.iter().map(|(key, it)| (key.clone(), it.hiding(is_hidden))).collect(),
            ),
            other => other.clone(),
        }
    }

    /// The value at `path`. A list on the way yields a list, with the value from each element.
    pub fn at(&self, path: &[Text]) -> Datum {
        match (self, path) {
            (Datum::List(items), [_, ..]) => {
                Datum::List(items.iter().map(|it| it.at(path)).collect())
            }
            (Datum::Map(_), [name, rest @ ..]) => self.get(name).at(rest),
            _ => self.clone(),
        }
    }

    pub fn from_json(json: &Json) -> Datum {
        match json {
            Json::Null => Datum::Null,
            Json::Bool(flag) => Datum::Bool(*flag),
            Json::Number(number) => Datum::Number(number.as_f64().unwrap_or_default()),
            Json::String(text) => Datum::String(text.clone()),
            Json::Array(items) => Datum::List(items.iter().map(Datum::from_json).collect()),
            Json::Object(map) => Datum::Map(
                map.iter().map(|(name, it)| (name.into(), Datum::from_json(it))).collect(),
            ),
        }
    }

    pub fn to_json(&self) -> Json {
        match self {
            Datum::Null | Datum::Unknown | Datum::Bytes(_) => Json::Null,
            Datum::Bool(flag) => (*flag).into(),
            Datum::Number(number) => number.to_string().parse().unwrap_or_default(),
            Datum::String(text) => text.as_str().into(),
            Datum::List(items) => match &items[..] {
                [Datum::Bytes(_), value] => value.to_json(),
                _ => items.iter().map(Datum::to_json).collect(),
            },
            Datum::Map(map) => map.iter().map(|(name, it)| (name.as_str(), it.to_json())).collect(),
        }
    }

    pub fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        _ = rmpv::encode::write_value(&mut bytes, &self.packed());
        bytes
    }

    fn packed(&self) -> Packed {
        match self {
            Datum::Null => Packed::Nil,
            Datum::Unknown => Packed::Ext(0, vec![0]),
            Datum::Bool(flag) => (*flag).into(),
            Datum::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                (*number as i64).into()
            }
            Datum::Number(number) => (*number).into(),
            Datum::String(text) => text.as_str().into(),
            Datum::Bytes(bytes) => Packed::Binary(bytes.clone()),
            Datum::List(items) => items.iter().map(Datum::packed).collect(),
            Datum::Map(map) => Packed::Map(
                map.iter().map(|(name, it)| (name.as_str().into(), it.packed())).collect(),
            ),
        }
    }

    pub fn unpack(mut bytes: &[u8]) -> Datum {
        rmpv::decode::read_value(&mut bytes).map(Datum::unpacked).unwrap_or_default()
    }

    fn unpacked(packed: Packed) -> Datum {
        match packed {
            Packed::Nil => Datum::Null,
            Packed::Ext(..) => Datum::Unknown,
            Packed::Boolean(flag) => Datum::Bool(flag),
            Packed::String(text) => Datum::String(text.into_str().unwrap_or_default()),
            Packed::Binary(bytes) => Datum::Bytes(bytes),
            Packed::Array(items) => Datum::List(items.into_iter().map(Datum::unpacked).collect()),
            Packed::Map(pairs) => {
                let member = |(name, it): (Packed, Packed)| {
                    (Text::new(name.as_str().unwrap_or_default()), Datum::unpacked(it))
                };
                Datum::Map(pairs.into_iter().map(member).collect())
            }
            number => Datum::Number(number.as_f64().unwrap_or_default()),
        }
    }
}
