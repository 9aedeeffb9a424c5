//! Rules for arguments where the old and new values decide between an update and a replacement.
//!
//! For example, `{"change": "falls"}` says that a disk can grow in place, but is replaced if it shrinks.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::paths::value_at;
use crate::format::is_default;
use crate::value::{Text, Value, is_made_up};

/// The rules that decide the effect of a change to one argument.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ValueRules {
    /// The oldest major version of the provider for which the rules are known to be true.
    #[serde(default, skip_serializing_if = "is_default")]
    pub since: Option<u32>,
    /// The first rule that applies gives the answer. If none does, the change is made in place.
    pub rules: Vec<ValueRule>,
    /// Whether the rules were written for another version than the one in use. If so, they count only
    /// where they agree with the learned answers of the version in use.
    #[serde(skip)]
    pub(super) are_for_other_version: bool,
}

/// One rule: a conclusion that applies when all its conditions are true.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ValueRule {
    #[serde(skip_serializing_if = "is_default")]
    change: Option<Movement>,
    #[serde(skip_serializing_if = "is_default")]
    from: Option<ValuePattern>,
    #[serde(skip_serializing_if = "is_default")]
    to: Option<ValuePattern>,
    /// The new values of other arguments, by their paths.
    #[serde(skip_serializing_if = "is_default")]
    with: BTreeMap<Text, ValuePattern>,
    #[serde(skip_serializing_if = "is_default")]
    then: Conclusion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Conclusion {
    #[default]
    Replace,
    Update,
    Undecided,
}

/// A condition on how the new value relates to the old one. A number or a version `Falls` or
/// `Rises`. A value is `Set` or `Unset`. A collection or an address range `Loses` or `Gains`
/// members. A list is `Rewritten` if it changes other than by appending.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Movement {
    Falls,
    Rises,
    Set,
    Unset,
    Loses,
    Gains,
    Rewritten,
}

/// A regular expression for a whole value, in which `${name}` is the old value of an argument.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "Text", into = "Text")]
pub struct ValuePattern {
    text: Text,
    /// `None` if the pattern refers to an argument, and so must be compiled for each use.
    compiled: Option<Regex>,
}

/// Looks up the old and new attributes of the instance that is being changed.
#[derive(Clone, Copy)]
pub(crate) struct Siblings<'a> {
    pub old: &'a dyn Fn(&str) -> &'a Value,
    pub new: &'a dyn Fn(&str) -> &'a Value,
}

impl ValueRules {
    /// Rules that leave every change undecided.
    pub(super) fn undecided() -> ValueRules {
        let rule = ValueRule { then: Conclusion::Undecided, ..ValueRule::default() };
        ValueRules { since: None, rules: vec![rule], are_for_other_version: false }
    }

    /// Applies the rules to a change. If it is not known whether some rule applies, the result is
    /// undecided, unless that rule would give the same answer.
    pub(super) fn conclude(
        &self,
        old: &Value,
        new: &Value,
        siblings: Siblings,
        usually_replaces: bool,
    ) -> Conclusion {
        let mut possible = Vec::new();
        let certain = self.rules.iter().find(|rule| {
            let applies = rule.applies(old, new, siblings);
            possible.extend(applies.is_none().then_some(rule.then));
            applies == Some(true)
        });
        let answer = certain.map_or(Conclusion::Update, |it| it.then);
        // If both values are made up, the rules cannot tell whether the real values differ. Guess
        // tracking reports that doubt separately, so the answer here can stay a replacement.
        let is_between_made_up = usually_replaces
            && answer == Conclusion::Replace
            && old.has_made_up()
            && new.has_made_up();
        if is_between_made_up || possible.iter().all(|it| *it == answer) {
            answer
        } else {
            Conclusion::Undecided
        }
    }
}

impl ValueRule {
    /// Whether the rule applies. `None` if that depends on a value that only the cloud has.
    fn applies(&self, old: &Value, new: &Value, siblings: Siblings) -> Option<bool> {
        let sibling = |path: &str| {
            let (name, rest) = path.split_once('.').unwrap_or((path, ""));
            value_at((siblings.new)(name), rest)
        };
        let patterns = self.from.iter().map(|it| (it, old));
        let patterns = patterns
            .chain(self.to.iter().map(|it| (it, new)))
            .chain(self.with.iter().map(|(path, it)| (it, sibling(path))));
        let tests = patterns.map(|(pattern, value)| pattern.matches(value, siblings.old));
        let tests = Vec::from_iter(tests.chain(self.change.map(|it| it.describes(old, new))));
        if tests.contains(&Some(false)) {
            Some(false)
        } else {
            tests.iter().all(Option::is_some).then_some(true)
        }
    }
}

impl Movement {
    fn describes(self, old: &Value, new: &Value) -> Option<bool> {
        text_of(old).and(text_of(new))?;
        match self {
            Movement::Falls => Some(order(old, new)?.is_gt()),
            Movement::Rises => Some(order(old, new)?.is_lt()),
            Movement::Set => Some(is_zero(old) && !is_zero(new)),
            Movement::Unset => Some(!is_zero(old) && is_zero(new)),
            Movement::Loses => contains(new, old).map(|it| !it),
            Movement::Gains => contains(old, new).map(|it| !it),
            Movement::Rewritten => Some(!new.children().starts_with(old.children())),
        }
    }
}

/// The text that patterns are matched against. `None` if the value is unknown or opaque.
fn text_of(value: &Value) -> Option<String> {
    match value.bare() {
        Value::Null(_) => Some(String::new()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::String(text) => Some(text.to_string()),
        Value::Map(map) => Some(if map.values().is_empty() { "" } else { "{}" }.into()),
        Value::Seq(seq) => {
            Some(seq.items().iter().map(text_of).collect::<Option<Vec<_>>>()?.join(","))
        }
        _ => None,
    }
}

fn is_zero(value: &Value) -> bool {
    text_of(value).is_some_and(|it| matches!(&*it, "" | "0" | "false"))
}

/// Compares numbers by value, and strings as versions, by the numbers in them.
fn order(old: &Value, new: &Value) -> Option<Ordering> {
    if let Some((old, new)) = old.as_number().zip(new.as_number()) {
        return old.partial_cmp(new);
    }
    let numbers = |value: &Value| {
        let text = text_of(value).filter(|it| !is_made_up(it))?;
        let all = text.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
        all.map(str::parse).collect::<Result<Vec<u64>, _>>().ok().filter(|it| !it.is_empty())
    };
    // `6.x` and `6` may mean any release of 6, so only the components that both have are compared.
    Some(
        numbers(old)?
            .iter()
            .zip(numbers(new)?)
            .fold(Ordering::Equal, |all, (a, b)| all.then(a.cmp(&b))),
    )
}

/// Whether `outer` has every element of `inner`, or every address if they are ranges.
fn contains(outer: &Value, inner: &Value) -> Option<bool> {
    let range = |it: &Value| {
        let text = it.as_str()?;
        text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
    };
    match (outer.bare(), inner.bare()) {
        _ if is_zero(inner) || is_zero(outer) => Some(is_zero(inner)),
        (Value::Map(outer), Value::Map(inner)) => {
            Some(inner.entries().all(|(key, it)| outer.get(key) == Some(it)))
        }
        (Value::Seq(outer), Value::Seq(inner)) => {
            Some(inner.items().iter().all(|it| outer.items().contains(it)))
        }
        _ => Some(IpNet::contains(&range(outer)?, &range(inner)?)),
    }
}

impl ValuePattern {
    fn compile(text: &str, old: &dyn Fn(&str) -> String) -> Result<Regex, regex::Error> {
        let mut pieces = text.split("${");
        let mut source = pieces.next().unwrap_or_default().to_owned();
        for (name, rest) in pieces.map(|it| it.split_once('}').unwrap_or((it, ""))) {
            source += &(regex::escape(&old(name)) + rest);
        }
        Regex::new(&format!("^(?s:{source})$"))
    }

    /// Whether `value` matches. `None` if that depends on a value that only the cloud has.
    pub(super) fn matches<'a>(
        &self,
        value: &Value,
        old: &dyn Fn(&str) -> &'a Value,
    ) -> Option<bool> {
        let text = text_of(value)?;
        let is_match = match &self.compiled {
            Some(regex) => regex.is_match(&text),
            None => Self::compile(&self.text, &|name| text_of(old(name)).unwrap_or_default())
                .ok()?
                .is_match(&text),
        };
        // The real value behind a made-up one might match, unless the pattern is the empty string.
        (is_match || self.text.is_empty() || !is_made_up(&text)).then_some(is_match)
    }
}

impl TryFrom<Text> for ValuePattern {
    type Error = String;

    fn try_from(text: Text) -> Result<ValuePattern, String> {
        let compiled = ValuePattern::compile(&text, &|_| String::new())
            .map_err(|_| format!("`{text}` is not a regular expression"))?;
        Ok(ValuePattern { compiled: Some(compiled).filter(|_| !text.contains("${")), text })
    }
}

impl From<ValuePattern> for Text {
    fn from(pattern: ValuePattern) -> Text {
        pattern.text
    }
}

impl PartialEq for ValuePattern {
    fn eq(&self, other: &ValuePattern) -> bool {
        self.text == other.text
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Conclusion::{Replace, Undecided, Update};
    use super::*;
    use crate::value::{Digest, Rank, made_up_text};

    #[test]
    fn the_first_rule_that_applies_decides_and_a_made_up_value_leaves_it_open() {
        let id = made_up_text(Rank::default(), Digest::default());
        let (falls, loses) = (json!([{ "change": "falls" }]), json!([{ "change": "loses" }]));
        let premium = json!([{ "from": "Basic", "then": "update" }, { "to": "(?i)premium" }]);
        let same_account = json!([{ "to": ".*/${account}", "then": "update" }, {}]);
        for (rules, old, new, wanted) in [
            (&falls, json!(100), json!(50), Replace),
            (&falls, json!(50), json!(100), Update),
            (&falls, json!("3.10.0"), json!("3.9.1"), Replace),
            (&falls, json!("6.2"), json!("6.x"), Update),
            (&falls, json!("latest"), json!("3"), Undecided),
            (&falls, json!(id), json!("3"), Undecided),
            (&loses, json!(["a", id]), json!(["a"]), Replace),
            (&loses, json!([id]), json!(["a", id]), Update),
            (&loses, json!("10.0.0.0/24"), json!("10.0.0.0/20"), Update),
            (&loses, json!("10.0.0.0/24"), json!("10.1.0.0/20"), Replace),
            (
                &json!([{ "change": "rewritten" }]),
                json!(["a", "b"]),
                json!(["b", "a", "c"]),
                Replace,
            ),
            (&json!([{ "change": "set" }]), json!([]), json!([id]), Replace),
            (&json!([{ "change": "unset" }]), json!(false), json!(true), Update),
            (&premium, json!("Standard"), json!("Premium"), Replace),
            (&premium, json!("Basic"), json!("Premium"), Update),
            (&premium, json!("Standard"), json!("PremiumV2"), Update),
            (&premium, json!("Standard"), json!(id), Undecided),
            (&json!([{ "with": { "disk.kind": "ssd" } }]), json!(1), json!(2), Replace),
            (&json!([{ "with": { "disk.kind": "hdd" } }]), json!(1), json!(2), Update),
            (&same_account, json!(null), json!(format!("/{id}/a.b")), Update),
            (&same_account, json!(null), json!("/x/aXb"), Replace),
        ] {
            let rules: ValueRules = serde_json::from_value(json!({ "rules": rules })).unwrap();
            let all = json!({ "account": "a.b", "disk": [{ "kind": "ssd" }] });
            let [all, before, after] = [&all, &old, &new].map(|it| Value::from_json(it).unwrap());
            let get = |name: &str| all.get(name).unwrap();
            let answer = rules.conclude(&before, &after, Siblings { old: &get, new: &get }, false);
            assert_eq!(answer, wanted, "{old} to {new}");
        }
    }
}
