//! Which quirks cause a finding and which releases have it, found by running its scenario again.

use tfchurn_sim::config::Config;
use tfchurn_sim::semantics::{Product, Quirk, Quirks, Release, Semantics};

#[derive(Clone, Debug, Default)]
pub struct Blame {
    /// A minimal set whose removal clears the finding. Empty if `fixed` shows it too.
    pub quirks: Vec<Quirk>,
    /// The releases that have the finding. They need not be consecutive, since bugs come back.
    pub releases: Vec<&'static Release>,
    /// The releases that can read the configuration and do not have the finding.
    pub unaffected: Vec<&'static Release>,
}

impl Blame {
    /// `shows` runs the scenario under a semantics, and returns whether the violation occurs.
    /// `found` is a semantics under which it is known to occur.
    pub fn of(
        config: &Config,
        found: Semantics,
        mut shows: impl FnMut(Semantics) -> bool,
    ) -> Blame {
        let mut quirks = Vec::new();
        if !shows(found.with_quirks(Quirks::NONE)) {
            let mut restored = Quirks::NONE;
            for quirk in found.quirks.iter() {
                match shows(found.with_quirks(restored.with(quirk))) {
                    true => quirks.push(quirk),
                    false => restored = restored.with(quirk),
                }
            }
        }
        let readers =
            Release::all().iter().filter(|release| release.features.covers(config.features));
        let (releases, spared) =
            readers.partition(|release| release.semantics() == found || shows(release.semantics()));
        Blame { quirks, releases, unaffected: spared }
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
