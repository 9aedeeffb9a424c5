//! Rebuilds a start with different invented values, to check that a violation does not depend on them.
//!
//! All invented values are built from the same words (`alpha`, `bravo`, `delta`), so that a lookup of
//! one in another succeeds. But that can also make two names collide, which real values would not.

use std::collections::BTreeSet;

use tfchurn_oracles::edit::{Edit, SourceShape};
use tfchurn_oracles::trial::Deployed;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::HindsightOptions;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Digest, Text, Type, Value};

use crate::attempt::Hit;
use crate::invent::NAMES;
use crate::starts::Start;

/// How finely the new words differ. With `Variables`, each variable gets its own words. With
/// `Members`, so does each attribute within a variable. That fails for code that needs two
/// attributes to match.
#[derive(Clone, Copy, PartialEq)]
pub enum RedrawScope {
    Members,
    Variables,
}

/// A start and its steps, with new invented values.
pub struct Redrawn<'a> {
    pub start: Start<'a>,
    pub steps: Vec<Step>,
}

impl Hit {
    /// The variables to which the start or a step gives a value that we invented.
    pub fn invented(&self, start: &Start) -> BTreeSet<Text> {
        let fills = matches!(*self.edit, Edit::Hide(_))
            || self.edit.source().is_some_and(|it| it.shape == SourceShape::Blank);
        let filled = self.steps.last().filter(|_| fills).into_iter().flat_map(|it| it.set.keys());
        start.invented.iter().chain(filled).cloned().collect()
    }
}

/// Gives new words to the `invented` variables in a start and its steps. Returns `None` if the code
/// rejects the new values.
pub fn redrawn<'a>(
    (start, steps): (&Start<'a>, &[Step]),
    invented: &BTreeSet<Text>,
    scope: RedrawScope,
    semantics: Semantics,
) -> Option<Redrawn<'a>> {
    let old = &start.deployed.world;
    let redraw = |(name, value): (&Text, &mut Value)| {
        if let Some(variable) = old.config().root_variable(name).filter(|_| invented.contains(name))
        {
            *value = drawn(value, variable.constraint.ty(), Digest::default().and(name), scope);
        }
    };
    let mut world = old.clone();
    world.inputs.variables.iter_mut().filter(|it| start.invented.contains(it.0)).for_each(redraw);
    world.state = world
        .planner(semantics)
        .run_hindsight(&State::default(), HindsightOptions::default())
        .ok()?
        .1;
    world.take_snapshot(semantics);
    // The new words sort as the old ones did, so instances correspond by position.
    let renamed = |it: &Address| {
        let at = old
            .state
            .instances_of(&it.resource)
            .iter()
            .position(|instance| instance.address == *it);
        let new = at.and_then(|at| world.state.instances_of(&it.resource).get(at));
        new.map_or(it.clone(), |it| it.address.clone())
    };
    let mut steps = steps.to_vec();
    for step in &mut steps {
        step.set.iter_mut().for_each(redraw);
        step.taint.iter_mut().chain(&mut step.vanish).for_each(|it| *it = renamed(it));
    }
    let start = Start {
        origin: start.origin.clone(),
        deployed: Deployed::new(world),
        invented: start.invented.clone(),
        computed: start.computed.clone(),
        is_refused: start.is_refused,
        first_state: start.first_state.clone(),
    };
    Some(Redrawn { start, steps })
}

/// `value` with new words. `column` is a hash of the variable and the members that lead to `value`.
fn drawn(value: &Value, ty: &Type, column: Digest, scope: RedrawScope) -> Value {
    let Some(map) = value.as_map() else {
        return match value.as_str() {
            Some(text) => Value::string(&with_new_words(text, column)).with_marks_of(value),
            None => value
                .map_children(|it| drawn(it, ty.element().unwrap_or(&Type::Any), column, scope)),
        };
    };
    let member = |(key, it): (&Text, &Value)| {
        let new_key = with_new_words(key, column);
        let is_record = new_key == **key && !matches!(ty, Type::Map(_));
        let declared = match ty {
            Type::Object(object) => {
                object.keys.iter().position(|it| it == key).map(|at| &ty.parts()[at])
            }
            _ => ty.element(),
        };
        let inner = match scope {
            RedrawScope::Members if is_record => column.and(key),
            _ => column,
        };
        (Text::new(new_key), drawn(it, declared.unwrap_or(&Type::Any), inner, scope))
    };
    Value::object(map.entries().map(member)).with_marks_of(value)
}

/// Replaces each invented word. The new word has the same length and first letter, so it sorts the same.
fn with_new_words(text: &str, column: Digest) -> String {
    NAMES.iter().fold(text.to_owned(), |text, word| {
        let letter = |at: usize| char::from(b'a' + column.and((word, at)).index_below(26) as u8);
        let new: String = word.chars().take(1).chain((1..word.len()).map(letter)).collect();
        text.replace(word, &new)
    })
}
