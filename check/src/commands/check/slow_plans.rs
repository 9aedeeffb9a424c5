//! Warns of code that a release is known to plan in exponential time.

use tfchurn_sim::config::Config;
use tfchurn_sim::semantics::NamedSemantics;

/// A chain is a path through `depends_on` between module calls that leads to a data source. Above
/// roughly this many chains, a real plan is slower by seconds.
const MAX_CHAINS: u64 = 20_000;

pub fn notice(config: &Config, semantics: &[NamedSemantics]) -> Option<String> {
    let slow =
        semantics.iter().find(|it| it.release.is_some_and(|it| it.walks_each_module_chain))?;
    let (chains, call) = config.depends_on_chains().filter(|it| it.0 > MAX_CHAINS)?;
    let chains = if chains == u64::MAX { "countless".into() } else { chains.to_string() };
    Some(format!(
        "`depends_on` between module calls makes {chains} chains that lead to data sources, the most from `{}`. \
         Terraform {} walks each one, so every further call multiplies the time of a plan. Name only the \
         nearest call in each `depends_on`, or pass outputs instead",
        config.describe(call),
        slow.release?.name(),
    ))
}
