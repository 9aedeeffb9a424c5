//! Reports what the simulation of a root could not load or evaluate, as omissions.

use tfchurn_sim::config::{Config, MissingModule};
use tfchurn_sim::plan::Unchecked;
use tfchurn_sim::source::Sources;

use crate::report::omission::{Omission, Reason, Subject};
use crate::report::resource_id::ResourceId;

/// Returns an omission for each missing module, and for each declaration that a gap reached.
pub(crate) fn unevaluated<'a>(
    config: &Config,
    unchecked: impl IntoIterator<Item = &'a Unchecked>,
    shown: &Sources,
) -> Vec<Omission> {
    let modules = config
        .missing_modules
        .iter()
        .map(|(&call, why)| Omission::of_node(config, shown, call, of_module(why)));
    modules.chain(unchecked.into_iter().map(|it| of_gap(config, it, shown))).collect()
}

pub(crate) fn of_module(why: &MissingModule) -> Reason {
    match why {
        MissingModule::NotInstalled => Reason::NotInstalled,
        MissingModule::NoCode => Reason::NoCode,
        MissingModule::Unavailable(why) => Reason::Unavailable(why.clone()),
        MissingModule::Computed => Reason::ComputedSource,
        MissingModule::OtherSource => Reason::OtherSource,
        MissingModule::OtherVersion { installed, wanted } => Reason::OtherVersion {
            installed: installed.as_str().into(),
            wanted: wanted.as_str().into(),
        },
    }
}

pub(crate) fn of_gap(
    config: &Config,
    Unchecked { node, argument, gap }: &Unchecked,
    shown: &Sources,
) -> Omission {
    let subject = match (ResourceId::of(config, *node), argument) {
        (id, Some(name)) => Subject::Argument(id, name.clone()),
        (id, None) => Subject::Declaration(id),
    };
    Omission::new(subject, Reason::Gap(gap.reason.clone())).at(shown.place(gap.span))
}
