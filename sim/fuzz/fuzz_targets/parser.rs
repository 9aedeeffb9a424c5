//! Fuzzes the parser. Any text, parsed as a file, an expression and a template, must give either a
//! tree or an error whose span lies within the text.

#![no_main]

use tfchurn_sim::source::FileId;
use tfchurn_sim::syntax::{parse_body, parse_expression, parse_template};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = FileId::default();
    let printed = [
        parse_body(text, file).map(|body| body.to_string()),
        parse_expression(text, file).map(|expr| expr.to_string()),
        parse_template(text, file).map(|expr| expr.to_string()),
    ];
    for fault in printed.into_iter().filter_map(Result::err) {
        assert!(text.get(fault.span.range()).is_some(), "{fault:?}");
    }
});
