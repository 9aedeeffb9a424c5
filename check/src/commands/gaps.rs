//! Reports what the simulation of a root could not load or evaluate, as omissions.

use tfchurn_sim::config::{Config, MissingModule};
use tfchurn_sim::plan::Unchecked;
use tfchurn_sim::source::Sources;

use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::resource_id::ResourceId;

/// Returns an omission for each missing module, and for each declaration that a gap reached.
pub(crate) fn unevaluated<'a>(
    config: &Config,
    unchecked: impl IntoIterator<Item = &'a Unchecked>,
    masked_code: &Sources,
) -> Vec<Omission> {
    let modules = config
        .missing_modules
        .iter()
        .map(|(&call, why)| Omission::of_node(config, masked_code, call, of_module(why)));
    modules.chain(unchecked.into_iter().map(|it| of_gap(config, it, masked_code))).collect()
}

pub(crate) fn of_module(why: &MissingModule) -> OmissionReason {
    match why {
        MissingModule::NotInstalled => OmissionReason::NotInstalled,
        MissingModule::NoCode => OmissionReason::NoCode,
        MissingModule::Unavailable(why) => OmissionReason::Unavailable(why.clone()),
        MissingModule::Computed => OmissionReason::ComputedSource,
        MissingModule::OtherSource => OmissionReason::OtherSource,
        MissingModule::OtherVersion { installed, wanted } => OmissionReason::OtherVersion {
            installed: installed.as_str().into(),
            wanted: wanted.as_str().into(),
        },
    }
}

pub(crate) fn of_gap(
    config: &Config,
    Unchecked { node, argument, gap }: &Unchecked,
    masked_code: &Sources,
) -> Omission {
    let subject = match (ResourceId::of(config, *node), argument) {
        (id, Some(name)) => OmissionSubject::Argument(id, name.clone()),
        (id, None) => OmissionSubject::Declaration(id),
    };
    Omission::new(subject, OmissionReason::Gap(gap.reason.clone())).at(masked_code.place(gap.span))
}
