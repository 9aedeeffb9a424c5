//! Learns from a real provider which changes force replacement, for `tfchurn learn`. A schema does
//! not say that, so the provider is asked to plan changes to made-up objects.
mod choices;
mod draft;
mod probe;
mod samples;
mod switches;
mod tester;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use probe::{Probe, ProbedType};
use rayon::prelude::*;
use tester::ChangeTester;
use tfchurn_sim::address::Mode;
use tfchurn_sim::config::Config;
use tfchurn_sim::provider::ProviderDependency;
use tfchurn_sim::provider::learned::{Answer, Entry, ProviderFile};
use tfchurn_sim::value::Text;

use crate::client::{Installed, ProviderClient, ProviderError, Timeouts};

/// A large provider takes a second to start and a gigabyte to run, so few are run at once.
const TYPES_PER_PROCESS: usize = 8;
const MAX_PROCESSES: usize = 4;
/// Some Azure types parse their id, so it must have this format. `#` is replaced by a digit.
const AZURE_ID: &str = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/v#";

/// The errors with which the two provider SDKs say that a type accepts no move from another type.
const MOVE_UNSUPPORTED_MESSAGES: [&str; 2] =
    ["Move Resource State Not Supported", "does not include move resource state support"];

/// A provider, and the types to ask it about. `None` is all of them.
pub struct ProviderToLearn {
    pub provider: Installed,
    pub types: Option<BTreeSet<(Mode, Text)>>,
}

/// What was learned from one provider.
pub struct LearnedFacts {
    pub facts: ProviderFile<Entry>,
    /// The provider's error message, if it could not be configured.
    pub configure_error: Option<String>,
    /// The types on which the provider crashed or hung.
    pub crashed_types: Vec<Text>,
}

impl ProviderToLearn {
    /// Each provider that `config` uses, with the binary that `find` returns for it.
    pub fn used_by<E>(
        config: &Config,
        find: impl Fn(&ProviderDependency) -> Result<Installed, E>,
    ) -> Vec<Result<ProviderToLearn, E>> {
        let mut used: BTreeMap<&Text, BTreeSet<_>> = BTreeMap::new();
        for (_, resource) in
            config.resources().filter(|it| !it.1.name.block.kind.starts_with("terraform_"))
        {
            used.entry(&resource.provider_source)
                .or_default()
                .insert((resource.name.block.mode, resource.name.block.kind.clone()));
        }
        let subject = |(source, types): (&Text, _)| {
            Ok(ProviderToLearn { provider: find(&config.dependency(source))?, types: Some(types) })
        };
        used.into_iter().map(subject).collect()
    }

    /// Probes each type. `progress` is called with the number of types done, and the total.
    pub fn learn(
        &self,
        timeouts: Timeouts,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<LearnedFacts, ProviderError> {
        let mut first = ProviderClient::new(self.provider.clone(), timeouts)?;
        let schemas = first.schemas()?;
        let refusal = first.set_up(&schemas.preamble)?;
        let is_wanted = |mode, kind: &Text| {
            self.types.as_ref().is_none_or(|all| all.contains(&(mode, kind.clone())))
        };
        let types: Vec<_> =
            schemas.resources.iter().filter(|it| is_wanted(Mode::Managed, it.0)).collect();
        let (next, first) = (AtomicUsize::new(0), Mutex::new(Some(first)));
        let work = |_| {
            let (mut client, mut learned) =
                (first.lock().ok().and_then(|mut it| it.take()), Vec::new());
            while let at = next.fetch_add(1, Ordering::Relaxed)
                && let Some(&(kind, schema)) = types.get(at)
            {
                progress(at, types.len());
                let client = match &mut client {
                    Some(client) => client,
                    None => {
                        let started =
                            client.insert(ProviderClient::new(self.provider.clone(), timeouts)?);
                        if !schemas.preamble.may_skip_schema {
                            started.schemas()?;
                        }
                        started.set_up(&schemas.preamble)?;
                        started
                    }
                };
                let refuses_moves = !schemas.preamble.takes_moves
                    || client.try_move(kind)?.iter().any(|it| {
                        MOVE_UNSUPPORTED_MESSAGES.iter().any(|words| it.message.contains(words))
                    });
                let mut tester = ChangeTester::new(client, kind, schema);
                if self.provider.name().starts_with("azure") {
                    tester.drafter.samples.set_format(vec!["id".into()], AZURE_ID);
                }
                let mut probed = Probe::run(tester)?;
                probed.facts.refuses_moves = refuses_moves;
                learned.push((kind.clone(), probed));
            }
            Ok(learned)
        };
        let processes = types
            .len()
            .div_ceil(TYPES_PER_PROCESS)
            .min(rayon::current_num_threads())
            .min(MAX_PROCESSES);
        let learned: Vec<Vec<_>> =
            (0..processes).into_par_iter().map(work).collect::<Result<_, ProviderError>>()?;
        let learned: BTreeMap<Text, ProbedType> = learned.into_iter().flatten().collect();
        let data_sources = schemas.data_sources.iter().filter(|it| is_wanted(Mode::Data, it.0));
        Ok(LearnedFacts {
            configure_error: refusal,
            crashed_types: learned
                .iter()
                .filter(|it| it.1.crashes > 0)
                .map(|it| it.0.clone())
                .collect(),
            facts: ProviderFile {
                format: Default::default(),
                provider: self.provider.source.clone(),
                version: self.provider.version,
                resources: learned.into_iter().map(|(kind, it)| (kind, it.facts)).collect(),
                data_sources: data_sources
                    .map(|(kind, it)| (kind.clone(), probe::pruned(it)))
                    .collect(),
            },
        })
    }
}

impl LearnedFacts {
    /// For how many arguments it is known whether a change forces replacement, and how many arguments
    /// there are in all.
    pub fn answer_counts(&self) -> (usize, usize) {
        let mut pending = Vec::from_iter(self.facts.resources.values());
        let (mut answered, mut total) = (0, 0);
        while let Some(entry) = pending.pop() {
            pending.extend(entry.attributes.values().chain(entry.blocks.values()));
            answered += usize::from(matches!(entry.forces_replacement, Some(Answer::Measured(_))));
            total += usize::from(entry.forces_replacement.is_some());
        }
        (answered, total)
    }
}
