//! Sample values: two plausible ones for each argument. A provider may hide a change between values
//! that it cannot parse, so samples are guessed from the name and corrected from validation errors.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;
use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use crate::client::ProviderDiagnostic;
use crate::protocol::datum::Datum;

/// Known formats. Each has a regex for an argument's name, a regex for an error about it, and a
/// sample with `#` in place of a digit. The regex `$^` never matches a name or an error.
const FORMATS: [(&str, &str, &str); 15] = [
    ("(^|_)version$", "$^", "#.0"),
    ("_permission$", "(?i)octal", "075#"),
    ("^region$", "$^", "eu-north-#"),
    ("(^|_)arns?$", r"\bARN\b", "arn:aws:iam::123456789012:role/v#"),
    ("ipv6.*(cidr|prefix|range)", "$^", "2001:db8:#::/64"),
    ("ipv6(_address(es)?)?$", "$^", "2001:db8::#"),
    ("cidr|prefixes$", "(?i)cidr", "10.#.0.0/16"),
    (
        "(^|_)(policy|json|document|definition)$",
        "(?i)json",
        r#"{"Version":"2012-10-17","Id":"v#"}"#,
    ),
    ("account_id$", "(?i)account id", "12345678901#"),
    ("(time|date|_at|timestamp|rfc3339)$", "(?i)rfc ?3339|timestamp", "203#-01-01T00:00:00Z"),
    ("(url|uri)$", r"(?i)\burl\b", "https://v#.example.com/"),
    ("_pem$", "$^", "-----BEGIN DUMMY-----\nv#\n-----END DUMMY-----\n"),
    ("$^", "(?i)duration", "#h"),
    ("$^", "(?i)uuid", "00000000-0000-0000-0000-00000000001#"),
    ("$^", r"(?i)\bip(v4)?\b", "10.0.0.#"),
];

struct Patterns {
    names: Vec<Regex>,
    errors: Vec<Regex>,
    choices: Regex,
    example: Regex,
    least: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    Some(Patterns {
        names: FORMATS.iter().map(|it| Regex::new(it.0).ok()).collect::<Option<_>>()?,
        errors: FORMATS.iter().map(|it| Regex::new(it.1).ok()).collect::<Option<_>>()?,
        choices: Regex::new(r"(?is)(?:one of|valid values):?\s*\[(.*?)\]").ok()?,
        example: Regex::new(r"(?m)^> (/\S+)").ok()?,
        least: Regex::new(r"(?:in the range \(|at least \(?|between )(-?\d+)").ok()?,
    })
});

fn two_samples(form: &str) -> Vec<Datum> {
    ["1", "2"].map(|digit| Datum::String(form.replace('#', digit))).into()
}

/// The values that arguments are known to accept, by path. Each argument has at least two.
#[derive(Default)]
pub struct Samples(BTreeMap<Vec<Text>, Vec<Datum>>);

impl Samples {
    /// The first or the second value of type `ty` for the argument at `path`.
    pub fn value(&self, ty: &Json, path: &[Text], is_second: bool) -> Datum {
        let (at, name) = (usize::from(is_second), path.last().map_or("", Text::as_str));
        let inner = |ty| self.value(ty, path, is_second);
        match (
            ty.as_str().or(ty[0].as_str()).unwrap_or_default(),
            self.0.get(path).map(|it| &it[at]),
        ) {
            ("bool", _) => Datum::Bool(is_second),
            ("number", Some(learned @ Datum::Number(_)))
            | ("string", Some(learned @ Datum::String(_))) => learned.clone(),
            ("number", Some(Datum::String(text))) if let Ok(number) = text.parse() => {
                Datum::Number(number)
            }
            ("number", _) => Datum::Number(1.0 + at as f64),
            ("string", _) => {
                let form =
                    PATTERNS.iter().flat_map(|it| &it.names).position(|it| it.is_match(name));
                two_samples(form.map_or("v#", |it| FORMATS[it].2))[at].clone()
            }
            ("object", _) => {
                let member = |(name, ty): (&String, _)| {
                    (Text::new(name), self.value(ty, &[path, &[name.into()]].concat(), is_second))
                };
                Datum::Map(ty[1].as_object().into_iter().flatten().map(member).collect())
            }
            ("tuple", _) => {
                Datum::List(ty[1].as_array().into_iter().flatten().map(inner).collect())
            }
            ("map", _) => Datum::Map([("k".into(), inner(&ty[1]))].into()),
            ("list" | "set", _) => Datum::List(vec![inner(&ty[1])]),
            _ => {
                Datum::List(vec![Datum::Bytes(b"\"string\"".into()), two_samples("v#")[at].clone()])
            }
        }
    }

    /// Whether the argument's values were learned, as from a list or a range, and not guessed.
    pub fn is_learned(&self, path: &[Text]) -> bool {
        self.0.contains_key(path)
    }

    /// Every value that the provider has suggested for the argument at `path`.
    pub fn choices(&self, path: &[Text]) -> &[Datum] {
        self.0.get(path).map_or(&[], |it| it)
    }

    pub fn set_format(&mut self, path: Vec<Text>, form: &str) {
        self.0.insert(path, two_samples(form));
    }

    /// Learns values from the provider's errors about `block`, which is at the path `within`.
    /// Returns whether anything was learned.
    pub fn learn_from_errors(
        &mut self,
        errors: &[ProviderDiagnostic],
        block: &Entry,
        within: &[Text],
    ) -> bool {
        let known = self.0.len();
        for ProviderDiagnostic { path, message } in errors {
            // Inside a set the error's path stops short, so only its message names the argument.
            let words = || message.split(|it: char| it != '_' && !it.is_alphanumeric());
            let named = words()
                .find(|it| block.attributes.contains_key(*it))
                .filter(|_| within.starts_with(path));
            let path = named.map_or(path.clone(), |it| [within, &[it.into()]].concat());
            if let Some(values) = suggested_values(message).filter(|_| !path.is_empty()) {
                self.0.entry(path).or_insert(values);
            }
        }
        self.0.len() > known
    }
}

/// The valid values that an error message suggests, if any.
fn suggested_values(message: &str) -> Option<Vec<Datum>> {
    let patterns = PATTERNS.as_ref()?;
    let found = |pattern: &Regex| Some(pattern.captures(message)?.get(1)?.as_str());
    if let Some(list) = found(&patterns.choices) {
        let mut choices: Vec<&str> = match list.contains('"') {
            true => list.split('"').skip(1).step_by(2).collect(),
            false => list.split([' ', ',', '\n']).collect(),
        };
        choices.retain(|it| !it.is_empty());
        choices.extend((choices.len() == 1).then_some("v2"));
        return (!choices.is_empty())
            .then(|| choices.into_iter().map(|it| Datum::String(it.into())).collect());
    }
    if let Some(example) = found(&patterns.example) {
        return Some(two_samples(&format!("{example}#")));
    }
    if let Some(least) = found(&patterns.least).and_then(|it| it.parse::<f64>().ok()) {
        return Some([0.0, 1.0].map(|more| Datum::Number(least.max(1.0) + more)).into());
    }
    patterns.errors.iter().position(|it| it.is_match(message)).map(|it| two_samples(FORMATS[it].2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_suggests_two_values() {
        for (message, wanted) in [
            (r#"expected tier to be one of ["hot" "cool"], got v1"#, r#""hot" "cool""#),
            ("expected tier to be one of [a b c], got v1", r#""a" "b" "c""#),
            ("expected size to be in the range (20 - 99), got 1", "20 21"),
            ("v1 is not a valid CIDR block", r#""10.1.0.0/16" "10.2.0.0/16""#),
            ("expected an id such as\n\n> /zones/zone\n", r#""/zones/zone1" "/zones/zone2""#),
        ] {
            assert_eq!(
                Vec::from_iter(
                    suggested_values(message).unwrap().iter().map(|it| it.to_json().to_string())
                )
                .join(" "),
                wanted
            );
        }
        assert_eq!(suggested_values("it is wrong"), None);
    }
}
