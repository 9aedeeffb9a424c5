//! Evaluates the literals and data files that a step can edit. Where a step has edited one, the
//! edited value is used in place of what the code or the file says.

use super::{Error, EvalResult, Evaluator, Observer};
use crate::files::tidy;
use crate::functions::Host;
use crate::term::{Arrangement, Term};
use crate::value::{Text, Value};

/// The name by which a step refers to the data file at `path`, such as `./users.yaml`. It always
/// starts with a dot, which tells it apart from the name of a literal.
fn file_name(path: &str, working_folder: &str) -> Text {
    let relative = pathdiff::diff_paths(path, working_folder).unwrap_or(path.into());
    let path = tidy(&relative).to_string_lossy().replace('\\', "/");
    if path.starts_with("../") { path.into() } else { format!("./{path}").into() }
}

impl<'a, O: Observer + ?Sized> Evaluator<'a, O> {
    /// The value that a step has given the literal `name`, if any.
    pub(super) fn edited(&self, name: &Text) -> Option<&'a Value> {
        self.literals?.get(name)
    }

    /// The edited value of the literal `name`, or else the `written` one.
    pub fn editable(&mut self, name: &Text, written: &Value) -> Value {
        self.observer.input(name, self.edited(name).unwrap_or(written).clone())
    }

    /// Evaluates a list or map such as `[aws_vpc.a.id, aws_vpc.b.id]`, and then drops, copies or moves
    /// its elements as a step's edit says. See [`Arrangement`].
    pub(super) fn arranged(&mut self, arrangement: &Arrangement, written: &Term) -> EvalResult {
        let (name, built) = (&arrangement.name, self.value(written)?);
        let layout = self.editable(name, &arrangement.written);
        let is_unedited = self.edited(name).is_none() && !layout.contents().marked;
        // The oldest dialect splices `["${var.list}"]`, so the value may have more elements than the
        // code. Positions in the code then mean nothing, and the edit is ignored.
        if is_unedited || !built.has_same_length_and_keys(&arrangement.written) {
            return Ok(built);
        }
        let element = |placeholder: &Value| match Arrangement::position(placeholder) {
            Some(at) => Some(built.children().get(at)?.clone().with_marks_of(placeholder)),
            None => Some(placeholder.clone()),
        };
        let elements: Option<Vec<Value>> = layout.children().iter().map(element).collect();
        let missing = || Error::invalid(written.span, format!("`{name}` has no such element"));
        let elements = elements.ok_or_else(missing)?;
        let arranged = match layout.as_map() {
            Some(map) => Value::object(map.keys().iter().cloned().zip(elements)),
            None => Value::tuple(elements),
        };
        self.charge_for_shallow_build(
            arranged.with_marks_of(&layout).with_marks_of(&built),
            written.span,
        )
    }

    /// Evaluates a call such as `yamldecode(file(…))` or `split(…)`. If a step has edited the call's
    /// result, the edited value is returned and the call is not made.
    pub(super) fn read(&mut self, name: Option<&Text>, call: &Term) -> EvalResult {
        let path = call.decoded_file().map_or(Ok(Value::NULL), |path| self.value(path))?;
        let file = || Some(file_name(path.as_str()?, self.host.working_folder()));
        let Some(name) = name.cloned().or_else(file) else {
            return self.value(call);
        };
        self.note_data_file(&name);
        let value = match self.edited(&name) {
            Some(edited) => {
                let written = self.host.environment.and_then(|it| it.collection(&name));
                edited.clone().with_privacy(written.map(|it| it.privacy()).unwrap_or_default())
            }
            None => {
                let value = self.value(call)?;
                if !value.is_wholly_known() || value.contents().sensitive {
                    return Ok(value);
                }
                let value = value.clone().with_privacy(value.privacy());
                self.host.environment.inspect(|it| it.note_collection(&name, &value));
                value
            }
        };
        Ok(self.observer.input(&name, value).with_marks_of(&path))
    }
}
