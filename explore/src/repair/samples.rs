//! Generates strings that match a regular expression, so that invented values can pass a validation.

use regex_syntax::hir::{Class, Hir, HirKind};

const VARIANTS: usize = 9;
/// How often a part is repeated, where the pattern leaves that open.
const USUAL_REPEATS: u32 = 4;
const MAX_LENGTH: usize = 400;

pub fn is_pattern(text: &str) -> bool {
    text.contains(['^', '$', '[', '\\', '|', '+'])
}

/// Several strings that match `pattern`, and that differ as far as it allows.
pub fn matching(pattern: &str) -> Option<Vec<String>> {
    let pattern = regex_syntax::parse(pattern).ok()?;
    let sample = |variant| {
        let mut text = String::new();
        write(&pattern, variant, &mut text);
        text
    };
    Some((0..VARIANTS).map(sample).collect())
}

fn write(pattern: &Hir, variant: usize, text: &mut String) {
    match pattern.kind() {
        _ if text.len() > MAX_LENGTH => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let has =
                |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let kinds = ['a'..='z', '1'..='9', 'A'..='Z', '!'..='~']
                .map(|it| Vec::from_iter(it.filter(has)));
            text.extend(kinds.iter().find(|it| !it.is_empty()).map(|it| it[variant % it.len()]));
        }
        HirKind::Repetition(it) => {
            let is_simple = matches!(it.sub.kind(), HirKind::Class(_));
            let usual = if is_simple && it.max != Some(1) { USUAL_REPEATS } else { 0 };
            let repeats = usual.min(it.max.unwrap_or(u32::MAX)).max(it.min).min(MAX_LENGTH as u32);
            (0..repeats).for_each(|_| write(&it.sub, variant, text));
        }
        HirKind::Capture(it) => write(&it.sub, variant, text),
        HirKind::Concat(parts) => parts.iter().for_each(|it| write(it, variant, text)),
        HirKind::Alternation(arms) => {
            let is_empty = |arm: &&Hir| arm.properties().maximum_len() == Some(0);
            let arms: Vec<&Hir> = arms.iter().filter(|it| !is_empty(it)).collect();
            arms.get(variant % arms.len().max(1))
                .into_iter()
                .for_each(|it| write(it, variant, text));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_the_form_that_the_pattern_asks_for() {
        for (pattern, wanted) in [
            (r"^vpc-[0-9a-f]{8}$", ["vpc-aaaaaaaa", "vpc-bbbbbbbb"]),
            (r"^(dev|prod)-\d+$", ["dev-1111", "prod-2222"]),
            (r"^$|^[A-Z]{2}(-x)?$", ["AA", "BB"]),
        ] {
            assert_eq!(matching(pattern).unwrap()[..2], wanted);
        }
    }
}
