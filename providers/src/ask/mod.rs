//! Asks a real provider how it would plan a specific change, for `diff --ask-providers`.
//!
//! The providers run under a helper process in a separate network namespace, so that the main
//! process can still download. Answers are cached, so a repeated question starts no process.

mod binaries;
mod checksum;
mod conform;
mod edit;
mod helper;
mod pool;
mod prior;
mod question;
mod store;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use binaries::ProviderBinary;
pub use binaries::{BinarySources, DownloadedProvider, Unusable};
use helper::HelperProcess;
pub use helper::{HelperCommand, serve};
use question::{HelperAnswer, HelperQuestion, Sides};
use store::DiskCache;
use tfchurn_sim::provider::{
    Adviser, EditAdvice, InstanceRevision, ProviderDependency, UpgradeAdvice,
};

/// An [`Adviser`] that gets its answers from real provider binaries.
pub struct Asker {
    sources: BinarySources,
    store: DiskCache,
    binaries: Mutex<BTreeMap<ProviderDependency, Option<ProviderBinary>>>,
    /// The answers so far, keyed by the hash of the question.
    answers: Mutex<BTreeMap<String, Option<HelperAnswer>>>,
    helper: Mutex<HelperProcess>,
    notices: Mutex<BTreeSet<String>>,
}

impl std::fmt::Debug for Asker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Asker").finish_non_exhaustive()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Asker {
    /// Schemas and answers are cached in the folder `cache`, if there is one.
    pub fn new(sources: BinarySources, cache: Option<PathBuf>, helper: HelperCommand) -> Asker {
        let (binaries, answers, notices) = Default::default();
        Asker {
            sources,
            store: DiskCache::at(cache),
            binaries,
            answers,
            helper: Mutex::new(HelperProcess::new(helper)),
            notices,
        }
    }

    /// Notes for the user: which providers could not be asked and why, and whether isolation is missing.
    pub fn notices(&self) -> Vec<String> {
        let unisolated = locked(&self.helper).is_unisolated().then(|| {
            "this system allows no network namespace, so only their settings keep the providers from the network".into()
        });
        locked(&self.notices).iter().cloned().chain(unisolated).collect()
    }

    fn binary(&self, provider: &ProviderDependency) -> Option<ProviderBinary> {
        let find = || {
            let found = self.sources.find(provider, &self.store);
            found
                .map_err(|why| {
                    locked(&self.notices).insert(format!("{} is not asked: {why}", provider.source))
                })
                .ok()
        };
        locked(&self.binaries).entry(provider.clone()).or_insert_with(find).clone()
    }

    fn ask(&self, question: &HelperQuestion) -> Option<HelperAnswer> {
        let key = question.key();
        let known = || locked(&self.answers).get(&key).cloned();
        if let Some(answer) = known() {
            return answer;
        }
        // Another thread may answer the same question while this one waits for the lock.
        let mut helper = locked(&self.helper);
        let answer = known().unwrap_or_else(|| {
            self.store.read("answers", &key).or_else(|| match helper.ask(question, &self.store) {
                Ok(answer) => Some(answer).inspect(|it| self.store.write("answers", &key, it)),
                Err(why) => {
                    locked(&self.notices).insert(format!(
                        "{} gave no answer on `{}`: {why}",
                        question.provider.name(),
                        question.kind
                    ));
                    None
                }
            })
        });
        locked(&self.answers).insert(key, answer.clone());
        answer
    }
}

impl Adviser for Asker {
    fn edit(&self, provider: &ProviderDependency, edit: &InstanceRevision) -> Option<EditAdvice> {
        let provider = self.binary(provider)?;
        match self.ask(&HelperQuestion {
            provider,
            earlier: None,
            kind: edit.kind.clone(),
            sides: Sides::of(edit),
        })? {
            HelperAnswer::Edit(advice) => Some(advice),
            HelperAnswer::Upgrade(_) => None,
        }
    }

    fn upgrade(
        &self,
        [old, new]: [&ProviderDependency; 2],
        edit: &InstanceRevision,
    ) -> Option<UpgradeAdvice> {
        let (earlier, provider) = (self.binary(old)?, self.binary(new)?);
        // Two version constraints may resolve to the same binary here, although a real run would use
        // two versions. Comparing a binary with itself would show nothing, so give no advice.
        (earlier.installed.version != provider.installed.version).then_some(())?;
        match self.ask(&HelperQuestion {
            provider,
            earlier: Some(earlier),
            kind: edit.kind.clone(),
            sides: Sides::of(edit),
        })? {
            HelperAnswer::Upgrade(advice) => Some(advice),
            HelperAnswer::Edit(_) => None,
        }
    }
}
