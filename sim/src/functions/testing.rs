//! Test support: runs tables of function calls against a host with a few files.
//!
//! Beside literals and built-ins, a row may use the names in [`named`], `unknown_like(value)` for
//! an unknown of that value's type, `prefixed(text)` for an unknown string with that prefix, and
//! `from(n, value)` to add an origin. Results print as in `terraform console`, with `?type` for an
//! unknown, `!` if it is not null, `@n` for an origin and `gap(…)` for a gap.

use std::sync::Arc;

use super::call::CallResult;
use super::{CallTime, FunctionError, Host, lookup};
use crate::eval::constant;
use crate::semantics::{Quirk, Quirks};
use crate::source::{FileId, Span};
use crate::syntax::{Expr, ExprKind, parse_expression};
use crate::value::{
    Digest, MapKind, Origin, Rank, Refinement, SeqKind, Type, Value, made_up_text, quote,
    with_short_ids,
};

pub struct TestHost {
    pub quirks: Quirks,
    pub moment: CallTime,
}

impl Default for TestHost {
    fn default() -> TestHost {
        let moment = CallTime { run: 0, entropy: Digest::of_seed(1), is_plan: false };
        TestHost { quirks: Quirks::NONE, moment }
    }
}

const FILES: &[(&str, &[u8])] = &[
    ("hello.txt", b"hello"),
    ("files/a.txt", b"a"),
    ("files/binary", b"\xff\x00"),
    ("files/deep/b.txt", b"b"),
    ("files/deep/name.tpl", b"name"),
];

impl crate::assumptions::AssumptionRecorder for TestHost {}

impl Host for TestHost {
    fn quirks(&self) -> Quirks {
        self.quirks
    }

    fn moment(&self) -> CallTime {
        self.moment
    }

    fn read_file(&self, path: &str) -> Result<Option<Arc<[u8]>>, FunctionError> {
        Ok(FILES.iter().find(|(name, _)| *name == path).map(|(_, bytes)| Arc::from(*bytes)))
    }

    fn list_files(&self, folder: &str) -> Result<Vec<String>, FunctionError> {
        let prefix = if folder == "." { String::new() } else { format!("{folder}/") };
        Ok(FILES.iter().filter_map(|(path, _)| Some(path.strip_prefix(&prefix)?.into())).collect())
    }

    /// A template here is just the name of a variable.
    fn render(&self, template: &str, variables: &Value) -> CallResult {
        variables
            .get(template)
            .cloned()
            .ok_or(FunctionError::Invalid(format!("no `{template}`").into()))
    }
}

/// Each row is a call and its printed result: `invalid`, `unsupported` or `too large` if it fails.
#[track_caller]
pub fn check(rows: &[(&str, &str)]) {
    check_on(&TestHost::default(), rows);
}

#[track_caller]
pub fn check_with(quirk: Quirk, rows: &[(&str, &str)]) {
    check_on(&TestHost { quirks: Quirks::NONE.with(quirk), ..TestHost::default() }, rows);
}

#[track_caller]
pub fn check_on(host: &TestHost, rows: &[(&str, &str)]) {
    let mut wrong = String::new();
    for (source, wanted) in rows {
        let got = match evaluate(source, host) {
            Ok(value) => show(&value),
            Err(FunctionError::Invalid(_)) => "invalid".into(),
            Err(FunctionError::Unsupported(_)) => "unsupported".into(),
            Err(FunctionError::TooLarge(_)) => "too large".into(),
        };
        if got != *wanted {
            wrong.push_str(&format!("\n  call: {source}\nwanted: {wanted}\n   got: {got}\n"));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

pub fn evaluate(source: &str, host: &TestHost) -> CallResult {
    expression(&parse_expression(source, FileId::default()).expect(source), host)
}

fn named(name: &str) -> Value {
    match name {
        "id" => Value::unknown(Type::String),
        "ids" => Value::unknown(Type::list(Type::String)),
        "untyped" => Value::unknown(Type::Any),
        "gap" => Value::unsupported(Span::default(), "a test"),
        "made_up" => Value::String(made_up_text(Rank(0), Digest::of_seed(0))),
        "opaque" => Value::opaque("test", &[]),
        "open" => Value::from_entries(MapKind::Open(named("opaque")), [("a".into(), "x".into())]),
        _ => panic!("no `{name}`"),
    }
}

/// Evaluates `expr`. Calls are made here and not by the evaluator, so that they reach `host`.
fn expression(expr: &Expr, host: &TestHost) -> CallResult {
    let each =
        |items: &[Expr]| items.iter().map(|it| expression(it, host)).collect::<Result<_, _>>();
    match &expr.kind {
        ExprKind::Variable(name) => Ok(named(name)),
        ExprKind::Tuple(items) => each(items).map(Value::tuple),
        ExprKind::Object(members) => {
            let member = |(key, value): &(Expr, Expr)| {
                Ok((constant(key).unwrap().as_text().unwrap().clone(), expression(value, host)?))
            };
            members.iter().map(member).collect::<Result<Vec<_>, _>>().map(Value::object)
        }
        ExprKind::Call(written) => call(&written.name.text, each(&written.arguments)?, host),
        _ => Ok(constant(expr).unwrap()),
    }
}

fn call(name: &str, arguments: Vec<Value>, host: &TestHost) -> CallResult {
    match (name, &arguments[..]) {
        ("unknown_like", [value]) => Ok(Value::unknown(value.ty())),
        ("prefixed", [Value::String(text)]) => {
            Ok(Value::refined(Type::String, Refinement::starting_with(text), host.quirks))
        }
        ("from", [Value::Number(origin), value]) => {
            Ok(value.clone().with_origin(Origin(origin.to_usize().unwrap() as u32)))
        }
        _ => lookup(name).unwrap_or_else(|| panic!("no `{name}`")).call(arguments, host),
    }
}

pub fn show(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Marked(marked) => {
            let mut text = show(&marked.value);
            text.extend(marked.marks.origins.iter().map(|origin| format!("@{}", origin.0)));
            let text = if marked.marks.gap.is_some() { format!("gap({text})") } else { text };
            if marked.marks.sensitive { format!("sensitive({text})") } else { text }
        }
        Value::Seq(seq) => {
            let items = joined(seq.items().iter().map(show).collect());
            match seq.kind() {
                SeqKind::List(_) => format!("tolist([{items}])"),
                SeqKind::Set(_) => format!("toset([{items}])"),
                SeqKind::Tuple => format!("[{items}]"),
            }
        }
        Value::Map(map) => {
            let entries =
                joined(map.entries().map(|(k, v)| format!("{k} = {}", show(v))).collect());
            match map.kind() {
                MapKind::Map(_) => format!("tomap({{{entries}}})"),
                MapKind::Object => format!("{{{entries}}}"),
                MapKind::Open(_) => format!("{{{entries}, ...}}"),
            }
        }
        Value::Unknown(unknown) => {
            let Refinement { not_null, prefix, least, most } = &unknown.refinement;
            let mut text = format!("?{}{}", unknown.ty, if *not_null { "!" } else { "" });
            text.extend((!prefix.is_empty()).then(|| format!(" starting {}", quote(prefix))));
            text.extend(least.iter().map(|least| format!(" from {least}")));
            text.extend(most.iter().map(|most| format!(" to {most}")));
            text
        }
        Value::Opaque(_) => "opaque".into(),
        Value::String(text) => quote(&with_short_ids(text)),
        scalar => scalar.to_string(),
    }
}
