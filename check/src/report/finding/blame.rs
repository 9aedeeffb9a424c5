//! Which quirks cause a finding and which releases have it, found by running its scenario again.

use tfchurn_sim::config::Config;
use tfchurn_sim::semantics::{Product, Quirk, Quirks, Release, Semantics};

#[derive(Clone, Debug, Default)]
pub struct Blame {
    /// The quirks that cause the finding: a minimal set without which it does not occur. Empty if
    /// it also occurs with no quirks at all.
    pub quirks: Vec<Quirk>,
    /// The releases that have the finding. They need not be consecutive, since a fixed bug can
    /// return in a later release.
    pub releases: Vec<&'static Release>,
    /// The releases that can read the configuration and do not have the finding.
    pub unaffected: Vec<&'static Release>,
}

impl Blame {
    /// `occurs_under` runs the scenario under a semantics, and returns whether the violation
    /// occurs. `found_under` is a semantics under which it is known to occur.
    pub fn of(
        config: &Config,
        found_under: Semantics,
        mut occurs_under: impl FnMut(Semantics) -> bool,
    ) -> Blame {
        let mut quirks = Vec::new();
        if !occurs_under(found_under.with_quirks(Quirks::NONE)) {
            let mut harmless_quirks = Quirks::NONE;
            for quirk in found_under.quirks.iter() {
                match occurs_under(found_under.with_quirks(harmless_quirks.with(quirk))) {
                    true => quirks.push(quirk),
                    false => harmless_quirks = harmless_quirks.with(quirk),
                }
            }
        }
        let compatible_releases =
            Release::all().iter().filter(|release| release.features.covers(config.features));
        let (releases, unaffected) = compatible_releases.partition(|release| {
            release.semantics() == found_under || occurs_under(release.semantics())
        });
        Blame { quirks, releases, unaffected }
    }

    /// The first Terraform release after the last one that has the finding.
    pub fn fixed_in(&self) -> Option<&'static Release> {
        let is_terraform = |release: &&&Release| release.product == Product::Terraform;
        let last = self.releases.iter().rfind(is_terraform)?;
        self.unaffected
            .iter()
            .filter(is_terraform)
            .find(|release| release.first > last.first)
            .copied()
    }

    pub fn releases_in_words(&self) -> String {
        match (&self.releases[..], &self.unaffected[..]) {
            ([], _) => "none that can read this configuration".into(),
            (_, []) => "no release avoids it".into(),
            (releases, _) => Release::describe(releases.iter().copied()),
        }
    }
}
