//! Properties of the parser: printing and parsing again gives the same tree, and damaged text gives
//! an error and never a panic.
#![cfg(test)]

use std::fmt::{Debug, Display};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tfchurn_sim::diagnostic::SpanError;
use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax::{
    parse_body, parse_expression, parse_json_body, parse_json_values, parse_template,
};

#[rustfmt::skip]
const TERMS: &[&str] = &[
    "a", "é-1", "in", "null", "true", "0", "12 ", "0.1 ", "1e30 ", "[]", "{}", "f()", "\"\"",
    "\"for\"", "\"$$${\\n\\\"\\\\\\u0001e\\u0301%\"",
];

/// Each `@` is a hole for a smaller expression.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "(@)", "-@", "!@", "@ + @", "@ - @", "@ * @", "@ % @", "@ <= @", "@ == @", "@ && @", "@ || @",
    "@ ? @ : @", "@ .e1", "@ .0 ", "@[@]", "@[*]", "@[*].b", "@ .*.b.1[@]", "@ .*[*]", "[@, @]",
    "{ @ = @, k : @ }", "p::f(@, @ ...)", "[for k, v in @ : @ if @]", "{ for v in @ : @ => @ ... }",
    "\"${@}\"", "\" ${~@}\"", "\"$ ${~@~} {% %{~if @}$%{else}% %{~endif}$\"",
    "\"%{for v in @}${@}%{endfor}\"", "(<<-E\n  a $${\n   ${@~}\n  \\\nE\n)",
];

const BODIES: &[&str] = &[
    "a = @\n\"b c\" = @",
    "a b \"$${\" {\nfor = @\nc { d = @ }\ne {}\n}",
    "\"\" { a = @, b = @ }",
];

#[rustfmt::skip]
const DAMAGE: &[&str] = &[
    "", "\"", "\\", "\\\"", "\\u", "\\ud83d", "${", "%{", "~", "}", "]", ")", "{", "[", ",", ".",
    "\n", "\r", "\0", "é", "\u{2003}", "/*", "#", "<<", "<<-E\n", "0x", "e", "::", "=",
];

fn filled(form: &str, fillings: &[String]) -> String {
    fillings.iter().fold(form.to_owned(), |text, filling| text.replacen('@', filling, 1))
}

fn expressions() -> impl Strategy<Value = String> {
    select(TERMS).prop_map(String::from).prop_recursive(4, 64, 3, |inner| {
        (select(FORMS), vec(inner, 3)).prop_map(|(form, fillings)| filled(form, &fillings))
    })
}

fn bodies() -> impl Strategy<Value = String> {
    (select(BODIES), vec(expressions(), 2)).prop_map(|(form, fillings)| filled(form, &fillings))
}

fn json_files() -> impl Strategy<Value = String> {
    expressions().prop_map(|inner| {
        let text = serde_json::Value::from(format!("é${{{inner}}}"));
        format!(r#"{{"resource": {{"t": {{"n": [{{"a": [-1.5, {{{text}: null}}]}}]}}}}}}"#)
    })
}

fn without_spans(tree: &impl Debug) -> String {
    let shown = format!("{tree:?}");
    let mut stretches = shown.split("Span {");
    let first = stretches.next().unwrap().to_owned();
    stretches.fold(first, |kept, stretch| kept + stretch.split_once('}').unwrap().1)
}

fn check<T: Debug + Display>(
    text: &str,
    parse: fn(&str, FileId) -> Result<T, SpanError>,
    parse_printed: fn(&str, FileId) -> Result<T, SpanError>,
) {
    match parse(text, FileId(0)) {
        Ok(tree) => {
            let again = parse_printed(&tree.to_string(), FileId(0)).unwrap();
            assert_eq!(without_spans(&again), without_spans(&tree));
        }
        Err(fault) => {
            assert!(text.get(fault.span.range()).is_some(), "{fault:?}");
            assert!(!fault.to_string().contains(char::is_control), "{fault:?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_printed_parses_to_the_same_tree(text in bodies()) {
        let parsed = parse_body(&text, FileId(0));
        prop_assert!(parsed.is_ok(), "{parsed:?}");
        check(&text, parse_body, parse_body);
    }

    #[test]
    fn damaged_text_gives_a_tree_or_a_fault(
        mut text in prop_oneof![expressions(), bodies(), json_files()],
        damage in vec((any::<Index>(), 0..4usize, select(DAMAGE)), 0..3),
    ) {
        for (place, length, inserted) in damage {
            let start = text.floor_char_boundary(place.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), inserted);
        }
        check(&text, parse_body, parse_body);
        check(&text, parse_expression, parse_expression);
        check(&text, parse_template, parse_expression);
        check(&text, parse_json_body, parse_body);
        check(&text, parse_json_values, parse_body);
    }
}
