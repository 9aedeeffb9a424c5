//! Converts values to and from JSON.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::{NumberError, Text, Value, with_short_ids};

impl Value {
    /// Converts JSON as `jsondecode` does: an array becomes a tuple, and an object stays an object.
    pub fn from_json(json: &Json) -> Result<Value, NumberError> {
        Ok(match json {
            Json::Null => Value::NULL,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => Value::Number(number.as_str().parse()?),
            Json::String(text) => Value::string(text),
            Json::Array(items) => {
                Value::tuple(items.iter().map(Value::from_json).collect::<Result<_, _>>()?)
            }
            Json::Object(members) => {
                let member = |(key, json)| Ok((Text::new(key), Value::from_json(json)?));
                Value::object(members.iter().map(member).collect::<Result<Vec<_>, NumberError>>()?)
            }
        })
    }

    /// Converts to JSON. A sensitive value becomes a placeholder, and an unknown becomes null.
    /// Made-up ids are shortened. A value that is private but not sensitive, such as one from an
    /// ignored file, is written in full.
    pub fn to_json(&self) -> Json {
        match self {
            Value::Marked(marked) if marked.marks.sensitive => "(sensitive value)".into(),
            Value::Marked(marked) => marked.value.to_json(),
            Value::Null(_) | Value::Unknown(_) => Json::Null,
            Value::Bool(flag) => Json::Bool(*flag),
            Value::Number(number) => number.to_string().parse().map_or(Json::Null, Json::Number),
            Value::String(text) => with_short_ids(text).into(),
            Value::Opaque(opaque) => with_short_ids(&opaque.to_text()).into(),
            Value::Seq(seq) => seq.items().iter().map(Value::to_json).collect(),
            Value::Map(map) => {
                map.entries().map(|(key, value)| (with_short_ids(key), value.to_json())).collect()
            }
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        Value::from_json(&Json::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
