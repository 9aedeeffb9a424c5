//! Suggests changes to invented values, from the evidence of a failure.

use tfchurn_sim::config::Constraint;
use tfchurn_sim::value::{Digest, Rank, Text, Type, Value, made_up_text};

use super::column::Column;
use super::evidence::FailureEvidence;
use super::{Repairer, samples};
use crate::inputs::{InputValues, is_empty_collection};
use crate::invent::{Inventor, NAMES, OptionalMembers};

/// How many suspect columns, or strings from a failure, are tried in one batch. A column is one
/// path in an input, such as `var.subnets[*].cidr`, and each value at that path is a cell. Within a
/// batch, the best change to each column is tried first, then the second best, and so on.
const BATCH_SIZE: usize = 6;
const MAX_LENGTH: usize = 16;
/// Variable names that make the inventor produce the formats that functions most often need. For
/// example, `cidr` gives an address range.
const FORMS: [&str; 9] =
    ["cidr", "number", "json", "ip", "arn", "version", "email", "domain", "zone"];

/// The changes to try, each as an input and its new value, the likeliest first.
pub fn all<'a>(
    repairer: &'a Repairer,
    values: &'a InputValues,
    evidence: &'a FailureEvidence,
) -> impl Iterator<Item = (Text, Value)> {
    let (patterns, words): (Vec<&Text>, Vec<&Text>) =
        evidence.words.iter().partition(|it| samples::is_pattern(it));
    let samples: Vec<Vec<String>> =
        patterns.into_iter().filter_map(|it| samples::matching(it)).collect();
    evidence.suspects.chunks(BATCH_SIZE).flat_map(move |suspects| {
        let of_column = |column: &Column| {
            let variable = repairer.config.root_variable(&column.input);
            let whole = values.get(&column.input).or_else(|| variable?.default.as_ref());
            let context = ColumnContext {
                name: column.name(),
                depth: column.path.len(),
                constraint: variable.and_then(|it| column.constraint(&it.constraint)),
                inventor: repairer.options.inventor(&column.input, OptionalMembers::Lean),
                words: &words,
                samples: &samples,
                evidence,
            };
            let changes = context
                .changed_inputs(column, whole.unwrap_or(&Value::NULL))
                .into_iter()
                .enumerate();
            changes.map(|(rank, it)| (rank, column.input.clone(), it)).collect::<Vec<_>>()
        };
        let mut changes: Vec<_> = suspects.iter().flat_map(of_column).collect();
        changes.sort_by_key(|(rank, ..)| *rank);
        changes.into_iter().map(|(_, name, value)| (name, value))
    })
}

/// What is needed to propose new values for the cells of one column.
struct ColumnContext<'a> {
    name: &'a str,
    depth: usize,
    /// `None` if it may be of any type.
    constraint: Option<&'a Constraint>,
    inventor: Inventor<'a>,
    words: &'a [&'a Text],
    /// For each pattern, strings that match it.
    samples: &'a [Vec<String>],
    evidence: &'a FailureEvidence,
}

impl ColumnContext<'_> {
    /// Returns new values for the input `whole`. The first has each cell of `column` set to its first
    /// alternative, the second has each set to its second alternative, and so on.
    fn changed_inputs(&self, column: &Column, whole: &Value) -> Vec<Value> {
        let mut cells = Vec::new();
        column.changed(whole, &mut |value, position| {
            cells.push(self.alternatives(value, position));
            Value::NULL
        });
        let with = |rank: usize| {
            let mut cells = cells.iter();
            column.changed(whole, &mut |old, _| {
                cells.next().and_then(|it| it.get(rank)).unwrap_or(old).clone()
            })
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0))
            .map(with)
            .filter(|it| it != whole)
            .collect()
    }

    fn alternatives(&self, value: &Value, position: usize) -> Vec<Value> {
        let is_text = self.constraint.is_some_and(|it| *it.ty() == Type::String);
        let mut all = match value {
            Value::Bool(flag) => vec![(!flag).into()],
            Value::Number(_) => self.numbers(position),
            Value::String(text) if !text.is_empty() && self.constraint.is_none() => {
                let (texts, shapes) = (self.texts(text, position), self.shapes(value, position));
                if self.evidence.is_condition { [texts, shapes] } else { [shapes, texts] }.concat()
            }
            Value::String(text) if !text.is_empty() => self.texts(text, position),
            Value::Map(_) if !value.children().is_empty() => self.tables(value, position),
            Value::Seq(_) if !value.children().is_empty() => self.lengths(value, position),
            _ if is_text => [self.fillings(value, position), self.texts("", position)].concat(),
            _ => self.fillings(value, position),
        };
        if self.constraint.is_none() && !value.children().is_empty() {
            all.extend(self.shapes(value, position));
        }
        // Null usually passes a validation only because the check is then skipped, so it is tried last.
        all.extend(self.constraint.is_some_and(Constraint::is_optional).then_some(Value::NULL));
        all
    }

    fn invent(&self, constraint: &Constraint, position: usize) -> Value {
        self.inventor.value(self.name, constraint, position, self.depth)
    }

    /// Values for a cell that is null or empty.
    fn fillings(&self, blank: &Value, position: usize) -> Vec<Value> {
        let Some(constraint) = self.constraint else { return self.shapes(blank, position) };
        let with = |optional_members| {
            Inventor { optional_members, ..self.inventor }
                .value(self.name, constraint, position, self.depth)
        };
        let mut all = vec![with(OptionalMembers::Lean), with(OptionalMembers::Rich)];
        all.dedup();
        match constraint.ty() {
            Type::Bool => all.push(false.into()),
            Type::Number => all.extend(self.numbers(position)),
            _ if is_empty_collection(blank) => {
                all.splice(..0, self.with_sought(blank, position)).for_each(drop)
            }
            _ => {}
        }
        all
    }

    /// For a cell of no declared type: a value of each kind.
    fn shapes(&self, value: &Value, position: usize) -> Vec<Value> {
        let [list, map] = [Type::list, Type::map].map(|around| around(Type::String));
        let is_plural = self.name.ends_with('s');
        let mut types =
            if is_plural { vec![list, map, Type::Number] } else { vec![Type::Number, map, list] };
        types.extend([Type::Bool, Type::String]);
        let mut all: Vec<Value> = types
            .into_iter()
            .map(Constraint::of)
            .map(|ty| match ty.ty() {
                Type::String => self.inventor.text(self.name, position),
                _ => self.invent(&ty, position),
            })
            .collect();
        all.retain(|it| {
            std::mem::discriminant(it) != std::mem::discriminant(value)
                || value.children().is_empty()
        });
        all.splice(
            ..0,
            self.with_sought(&Value::object([]), position).filter(|_| value.as_map().is_none()),
        );
        all
    }

    fn numbers(&self, position: usize) -> Vec<Value> {
        let numbers_seen = &self.evidence.numbers;
        let near = numbers_seen
            .iter()
            .map(|it| it.saturating_add(1 + position))
            .chain(numbers_seen.iter().copied());
        near.chain([1, 100 + position, 0]).map(Value::from).collect()
    }

    fn texts(&self, text: &str, position: usize) -> Vec<Value> {
        let (words, made_up) = (self.words, Digest::default().and((self.name, position)));
        let mut all: Vec<Value> =
            self.samples.iter().map(|it| Value::string(&it[position % it.len()])).collect();
        // Try the strings that the failure mentions: first a different one in each cell, in case
        // they must be unique, and then the same one in all.
        let in_turn = (0..words.len()).map(|at| words[(at + position) % words.len()]);
        let mut listed: Vec<Value> = in_turn.map(|it| Value::string(it)).collect();
        listed.extend(words.iter().map(|it| Value::string(it)));
        let forms = FORMS.iter().map(|form| self.inventor.text(form, position));
        let mut forms: Vec<Value> = forms.collect();
        if self.evidence.is_condition || self.evidence.words.len() > 2 {
            std::mem::swap(&mut listed, &mut forms);
        }
        all.extend(forms.into_iter().chain(listed));
        for word in words.iter().take(BATCH_SIZE) {
            let joined = [format!("{word}{text}"), format!("{text}{word}"), [text; 6].join(word)];
            all.extend(joined.iter().map(|it| Value::string(it)));
        }
        let lengths = self.evidence.numbers.iter().filter(|it| (1..=64).contains(*it));
        all.extend(
            lengths.map(|&it| Value::string(&NAMES[position % NAMES.len()].repeat(it)[..it])),
        );
        // Last, try a made-up string. The simulator lets validations and parsing functions succeed
        // on one, since it stands for a value that is not known.
        all.push(Value::String(made_up_text(Rank::default(), made_up)));
        all
    }

    /// Returns the map `table` with an entry for the key that the failing expression looked up.
    fn with_sought(&self, table: &Value, position: usize) -> Option<Value> {
        let (key, map) = (self.evidence.sought.as_ref()?, table.as_map()?);
        let element = match self.constraint.map(|it| (it.ty(), it.parts())) {
            Some((Type::Map(_), [element])) if *element.ty() != Type::Any => Some(element),
            Some((Type::Map(_), _)) | None => None,
            Some(_) => return None,
        };
        let member = match (element, map.get(NAMES[0]).filter(|it| !it.children().is_empty())) {
            (_, Some(sibling)) => sibling.clone(),
            (Some(element), None) => self.inventor.value(key, element, position, self.depth + 1),
            (None, None) => self.inventor.text(key, position),
        };
        let members = map.entries().map(|(key, it)| (key.clone(), it.clone()));
        map.get(key).is_none().then(|| Value::object(members.chain([(key.clone(), member)])))
    }

    fn tables(&self, table: &Value, position: usize) -> Vec<Value> {
        let mut all = Vec::from_iter(self.with_sought(table, position));
        let is_invented = table.get(NAMES[0]).is_some();
        let rekeyed =
            |keys: Vec<Text>| Value::object(keys.into_iter().zip(table.children().iter().cloned()));
        if is_invented {
            all.extend(self.samples.iter().map(|it| rekeyed(it.iter().map(Text::new).collect())));
            let words = self.words.iter().filter(|it| !NAMES.contains(&it.as_str()));
            let words: Vec<Text> = words.map(|it| Text::clone(it)).collect();
            all.extend(words.chunks(NAMES.len()).take(BATCH_SIZE).map(|it| rekeyed(it.to_vec())));
            all.push(rekeyed(vec![NAMES[0].into()]));
        }
        all
    }

    fn lengths(&self, list: &Value, position: usize) -> Vec<Value> {
        let items = list.children();
        let element =
            |at: usize| match (items.get(at), self.constraint.and_then(|it| it.parts().first())) {
                (Some(item), _) => item.clone(),
                (None, Some(element)) if *element.ty() != Type::Any => {
                    self.inventor.value(self.name, element, position + at, self.depth + 1)
                }
                (None, _) if items[0].as_text().is_some() => {
                    self.inventor.text(self.name, position + at)
                }
                (None, _) => items[0].clone(),
            };
        let numbers_seen = self.evidence.numbers.iter().flat_map(|&it| [it, it.saturating_add(1)]);
        let lengths =
            numbers_seen.chain([items.len() * 2, 1]).filter(|it| (1..=MAX_LENGTH).contains(it));
        lengths.map(|length| Value::tuple((0..length).map(element).collect())).collect()
    }
}
