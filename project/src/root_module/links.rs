//! Gives a root the outputs of the others that it reads, through `dependency` or `terraform_remote_state`.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::VariableSource;
use tfchurn_sim::value::Value;

use super::{Given, RootModule};
use crate::paths::real;
use crate::remote_state;
use crate::terragrunt::Unit;
use crate::upstream::{Applied, Outcome};

/// Sets `is_circular` if it leads to roots that read each other.
pub(super) fn linked(
    folder: Folder,
    given: &Given,
    is_circular: &Cell<bool>,
) -> Result<RootModule, Diagnostic> {
    let Some(home) = folder.root().map(Path::to_owned) else {
        return RootModule::alone(folder, None, given);
    };
    let applied = |other: &Path| match upstream(other, &real(&home), given) {
        Outcome::Applied(applied) => Some(applied),
        outcome => {
            is_circular.update(|it| it || matches!(outcome, Outcome::Circular));
            None
        }
    };
    // With values that we made up, an output that is blank says nothing of the real one.
    let outputs = |other: &Path| {
        applied(other).map(|it| {
            Value::object(
                it.outputs.clone().into_iter().filter(|own| it.has_all_values || !is_blank(&own.1)),
            )
        })
    };
    let unit = Unit::read(&home, &outputs)?;
    let mut module =
        RootModule::alone(unit.as_ref().map_or(folder, |it| it.folder.clone()), unit, given)?;
    let mut options = module.config.options.clone();
    // A real state holds what was really read.
    for (address, location) in remote_state::reads(&module.config, &module.inputs.variables)
        .into_iter()
        .filter(|_| given.state.is_none())
    {
        let other = given
            .upstream
            .writer(&location, &home)
            .and_then(|it| applied(&it))
            .filter(|it| it.has_all_values);
        let own = other.iter().flat_map(|it| &it.outputs).filter(|it| !is_blank(it.1));
        options
            .remote_outputs
            .extend(own.map(|(name, it)| (format!("{address}.outputs.{name}").into(), it.clone())));
    }
    if !options.remote_outputs.is_empty() {
        module.config = Config::load(module.config.folder.clone(), options)?;
    }
    Ok(module)
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || ((value.as_seq().is_some() || value.as_map().is_some()) && value.children().is_empty())
}

/// Applies the root in `folder`, which the one in `reader` reads. Both paths are real.
fn upstream(folder: &Path, reader: &Path, given: &Given) -> Outcome {
    given.upstream.outcome(folder, || {
        let is_shared = |it: &&VariableSource| matches!(it, VariableSource::Environment { .. });
        let mut own = Given {
            semantics: given.semantics.clone(),
            variables: given.variables.iter().filter(is_shared).cloned().collect(),
            load: given.load.clone(),
            upstream: given.upstream.clone(),
            ..Given::default()
        };
        own.upstream.waiting.push(reader.into());
        let earlier = own.upstream.in_base(folder).map(|before| {
            let mut own = own.clone();
            (own.upstream.base, own.upstream.waiting) = (None, Vec::new());
            (before.exists(), upstream(&before, reader, &own))
        });
        let earlier = match earlier {
            Some((_, Outcome::Applied(applied))) => Some(applied),
            // Outputs on one side and stand-ins on the other would look like a change.
            Some((true, unknown)) => return unknown,
            _ => None,
        };
        let is_circular = Cell::new(false);
        let module = linked(Folder::on_disk(folder), &own, &is_circular).ok();
        let applied = module.and_then(|it| {
            Applied::of(&it.config, it.inputs, it.semantics[0].semantics, earlier.as_deref())
        });
        match applied.map(Arc::new).or(earlier) {
            _ if is_circular.get() => Outcome::Circular,
            applied => applied.map_or(Outcome::Failed, Outcome::Applied),
        }
    })
}
