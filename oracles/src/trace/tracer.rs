//! The observer that makes a [`Trace`], by marking each value with where it came from.

use std::sync::Arc;

use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Callee, Config, NodeId, NodeKind, Term, TermKind};
use tfchurn_sim::eval::{Error, Observer};
use tfchurn_sim::value::{Digest, MapKind, Marks, Origin, Text, Value};

use super::{Indexing, POSITION, Provenance, Trace, is_from_position};
use crate::inputs::{SEPARATORS, elements, identity_of_part};

pub(super) struct Tracer<'a> {
    pub trace: Trace,
    config: &'a Config,
    node: Option<NodeId>,
    /// The values of the last two terms that were evaluated. Just after `a[b]`, they are `a` and `b`.
    last_two_values: [Value; 2],
    /// For each term being evaluated, the partly unknown values of its children.
    unknown_operands: Option<Vec<Vec<Value>>>,
}

impl<'a> Tracer<'a> {
    pub fn new(config: &'a Config) -> Tracer<'a> {
        let trace = Trace { sources: vec![Provenance::Position], ..Trace::default() };
        Tracer {
            trace,
            config,
            node: None,
            last_two_values: [Value::NULL; 2],
            unknown_operands: None,
        }
    }

    /// Also records the expressions that spread an unknown.
    pub fn watching_unknowns(self) -> Tracer<'a> {
        Tracer { unknown_operands: Some(vec![Vec::new()]), ..self }
    }

    fn marked(&mut self, value: Value, source: Provenance) -> Value {
        self.trace.sources.push(source);
        value.with_origin(Origin(self.trace.sources.len() as u32 - 1))
    }

    /// The input from which `term`, just evaluated, takes an element at a constant position.
    fn pinned_input(&self, term: &Term) -> Option<Text> {
        let operands = match &term.kind {
            TermKind::Index(pair) => &pair[..],
            TermKind::Call { callee: Callee::BuiltIn(function), arguments, .. }
                if function.name() == "element" =>
            {
                arguments
            }
            _ => return None,
        };
        let position = operands.get(1)?.constant()?.as_number()?.to_usize()?;
        let picked = self.last_two_values[0].as_seq()?.items().get(position)?.marks()?;
        picked.origins.iter().find_map(|origin| match &self.trace.sources[origin.0 as usize] {
            Provenance::Element { input, .. } => Some(input.clone()),
            _ => None,
        })
    }

    /// How `term`, just evaluated, selects by `count.index` or `each`, if it does.
    fn selection(&self, term: &Term) -> Option<Indexing> {
        let indexing = match &term.kind {
            TermKind::EachValue => return Some(Indexing::Strict),
            TermKind::Index(_) => Indexing::Strict,
            TermKind::Call { callee: Callee::BuiltIn(function), .. } => match function.name() {
                "element" => Indexing::Wrapping,
                "slice" => Indexing::Strict,
                _ => return None,
            },
            _ => return None,
        };
        is_from_position(self.last_two_values[1].marks()?).then_some(indexing)
    }

    /// Marks the parts that a `split` just returned as elements, if it split a string from an input.
    fn mark_parts(&mut self, separator: Option<&Value>, parts: Value) -> Value {
        let text = &self.last_two_values[1];
        let origins = text.marks().into_iter().flat_map(|it| &it.origins);
        let input =
            origins.filter_map(|it| self.trace.sources[it.0 as usize].input()).next().cloned();
        let separator =
            separator.and_then(Value::as_text).filter(|it| SEPARATORS.contains(&it.as_str()));
        let (Some(input), Some(separator), Some(text)) = (input, separator, text.as_text()) else {
            return parts;
        };
        self.trace.split_strings.insert(text.clone(), separator.clone());
        parts.map_children(|part| {
            let identity = identity_of_part(part.as_str().unwrap_or_default());
            self.marked(part.clone(), Provenance::Element { input: input.clone(), identity })
        })
    }

    /// Marks a list that a data source returns as an input, since the world can change it. A list
    /// that only repeats the data source's arguments is left alone.
    fn mark_result_list(&mut self, address: &Address, name: &Text, attribute: &Value) -> Value {
        let first = attribute
            .as_seq()
            .and_then(|it| it.items().first())
            .filter(|it| it.as_text().is_some());
        let is_named = |first: &Value| {
            self.trace.arguments.get(address).is_some_and(|it| it.any(&mut |it| it == first))
        };
        let is_found = !address.is_managed()
            && attribute.is_wholly_known()
            && !attribute.contents().marked
            && first.is_some_and(|it| !is_named(it));
        match is_found {
            true => self.input(&format!("{}.{name}", address.resource).into(), attribute.clone()),
            false => attribute.clone(),
        }
    }

    fn mark_elements(&mut self, input: &Text, value: &Value, context: Digest) -> Value {
        let mut identities = elements(value, context)
            .map(|it| (it.identity, it.context))
            .collect::<Vec<_>>()
            .into_iter();
        value.map_children(|child| {
            let (identity, context) = identities.next().unwrap_or_default();
            let inner = self.mark_elements(input, child, context);
            self.marked(inner, Provenance::Element { input: input.clone(), identity })
        })
    }
}

/// Whether `term` spreads an unknown: its `result` is a new unknown, and not one of the unknowns
/// inside its `operands`. `compact([known, unknown])` spreads, and `[known, unknown][1]` does not.
fn is_spread(term: &Term, result: &Value, operands: &[Value]) -> bool {
    let Value::Unknown(unknown) = result.bare() else { return false };
    let mut is_same_unknown =
        |part: &Value| matches!(part, Value::Unknown(it) if Arc::ptr_eq(it, unknown));
    let widens =
        matches!(term.kind, TermKind::Conditional(_)) || operands.iter().any(|it| !it.is_unknown());
    widens && !operands.iter().any(|operand| operand.any(&mut is_same_unknown))
}

impl Observer for Tracer<'_> {
    fn node(&mut self, node: Option<NodeId>) {
        self.node = node;
    }

    fn enter(&mut self) {
        self.unknown_operands.iter_mut().for_each(|stack| stack.push(Vec::new()));
    }

    fn leave(&mut self, term: &Term, outcome: Result<Value, Error>) -> Result<Value, Error> {
        let operands = self.unknown_operands.as_mut().and_then(Vec::pop).unwrap_or_default();
        let mut value = outcome?;
        if let TermKind::Call { callee: Callee::BuiltIn(function), arguments, .. } = &term.kind {
            match function.name() {
                "sensitive" => self.trace.sensitive.add_deep(&value),
                "split" => {
                    value = self.mark_parts(arguments.first().and_then(Term::constant), value)
                }
                "range" => {
                    value = value.map_children(|it| {
                        self.marked(it.clone(), Provenance::RangeElement(Digest::default().and(it)))
                    })
                }
                _ => {}
            }
        }
        if matches!(term.kind, TermKind::InstanceKey | TermKind::EachValue) {
            value = value.with_origin(POSITION);
        } else if !operands.is_empty() && is_spread(term, &value, &operands) {
            value = self.marked(value, Provenance::Spread(term.span));
        }
        if let Some(indexing) = self.selection(term) {
            for origin in value.deep_marks().origins {
                if let Provenance::Element { input, .. } = &self.trace.sources[origin.0 as usize] {
                    let strictest = self.trace.indexed.entry(input.clone()).or_insert(indexing);
                    *strictest = indexing.max(*strictest);
                }
            }
        }
        if let Some(input) = self.pinned_input(term) {
            value = self.marked(value, Provenance::Pinned(input));
        }
        self.last_two_values =
            [std::mem::replace(&mut self.last_two_values[1], Value::NULL), value.clone()];
        if let Some(siblings) = self.unknown_operands.as_mut().and_then(|stack| stack.last_mut()) {
            siblings.extend((!value.is_wholly_known()).then(|| value.clone()));
        }
        Ok(value)
    }

    fn input(&mut self, name: &Text, value: Value) -> Value {
        self.trace.inputs.entry(name.clone()).or_default().extend(self.node);
        let value = self.mark_elements(name, &value, Digest::default().and(name));
        self.marked(value, Provenance::Input(name.clone()))
    }

    fn declared(&mut self, node: NodeId, value: &Value) {
        let is_sensitive = match &self.config[node].kind {
            NodeKind::Variable(variable) => variable.is_sensitive,
            kind => matches!(kind, NodeKind::Output { is_sensitive: true, .. }),
        };
        if is_sensitive {
            self.trace.sensitive.add_deep(value);
        }
    }

    fn repetition(&mut self, node: NodeId, value: &Value) {
        let marks = self.trace.repetitions.entry(node).or_default();
        if value.is_wholly_known() {
            marks.add_outer(value)
        } else {
            marks.add_deep(value)
        }
        let of_elements = self.trace.elements.entry(node).or_default();
        for element in value.children() {
            of_elements.add_outer(
                element.get("id").filter(|_| element.marks().is_none()).unwrap_or(element),
            );
        }
    }

    fn arguments(&mut self, address: &Address, arguments: &Value) {
        self.trace.arguments.insert(address.clone(), arguments.clone());
    }

    fn instance(&mut self, address: &Address, value: Value) -> Value {
        let Some(map) = value.as_map() else { return value };
        // What a data source reads is a function of its arguments, so it passes their sources on.
        let inherited = self
            .trace
            .arguments
            .get(address)
            .filter(|_| !address.is_managed())
            .map(|it| it.deep_marks().origins);
        let inherited = Marks { origins: inherited.unwrap_or_default(), ..Marks::default() };
        let mut mark = |name: Option<&Text>, attribute: &Value| {
            let attribute =
                name.map_or(attribute.clone(), |it| self.mark_result_list(address, it, attribute));
            let (instance, name, is_unknown) =
                (address.clone(), name.cloned(), !attribute.is_wholly_known());
            self.marked(
                attribute.with_marks(inherited.clone()),
                Provenance::Attribute { instance, name, is_unknown },
            )
        };
        let kind = match map.kind() {
            MapKind::Open(rest) => MapKind::Open(mark(None, rest)),
            closed => closed.clone(),
        };
        Value::keyed(
            kind,
            map.keys().clone(),
            map.entries().map(|(name, it)| mark(Some(name), it)).collect(),
        )
    }
}
