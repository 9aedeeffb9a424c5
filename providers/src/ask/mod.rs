//! Asks a provider's own binary about the very change in hand.
//!
//! The providers run under a helper process, which has a network namespace of its own, so that this
//! one is still free to download. A question that was asked before starts nothing.

mod binaries;
mod checksum;
mod conform;
mod edit;
mod expert;
mod helper;
mod prior;
mod question;
mod store;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use binaries::Binary;
pub use binaries::{Download, Sources, Unusable};
use helper::Helper;
pub use helper::{HelperCommand, serve};
use question::{Answer, Question, Sides};
use store::Store;
use tfchurn_sim::provider::{Adviser, Dependency, EditAdvice, Revision, UpgradeAdvice};

pub struct Asker {
    sources: Sources,
    store: Store,
    binaries: Mutex<BTreeMap<Dependency, Option<Binary>>>,
    /// By the hash of its question.
    answers: Mutex<BTreeMap<String, Option<Answer>>>,
    helper: Mutex<Helper>,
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
    /// Schemas and answers are kept under `cache`, if there is one.
    pub fn new(sources: Sources, cache: Option<PathBuf>, helper: HelperCommand) -> Asker {
        let (binaries, answers, notices) = Default::default();
        Asker {
            sources,
            store: Store::at(cache),
            binaries,
            answers,
            helper: Mutex::new(Helper::new(helper)),
            notices,
        }
    }

    /// Why a provider that the change reaches was not asked, or not as well isolated as it could be.
    pub fn notices(&self) -> Vec<String> {
        let unisolated = locked(&self.helper).is_unisolated().then(|| {
            "this system allows no network namespace, so only their settings keep the providers from the network".into()
        });
        locked(&self.notices).iter().cloned().chain(unisolated).collect()
    }

    fn binary(&self, provider: &Dependency) -> Option<Binary> {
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

    fn ask(&self, question: &Question) -> Option<Answer> {
        let key = question.key();
        let known = || locked(&self.answers).get(&key).cloned();
        if let Some(answer) = known() {
            return answer;
        }
        // Another thread may have asked the same while this one waited.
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
    fn edit(&self, provider: &Dependency, edit: &Revision) -> Option<EditAdvice> {
        let provider = self.binary(provider)?;
        match self.ask(&Question {
            provider,
            earlier: None,
            kind: edit.kind.clone(),
            sides: Sides::of(edit),
        })? {
            Answer::Edit(advice) => Some(advice),
            Answer::Upgrade(_) => None,
        }
    }

    fn upgrade(&self, [old, new]: [&Dependency; 2], edit: &Revision) -> Option<UpgradeAdvice> {
        let (earlier, provider) = (self.binary(old)?, self.binary(new)?);
        // Two constraints may come to one binary here, and to two in a real run.
        (earlier.installed.version != provider.installed.version).then_some(())?;
        match self.ask(&Question {
            provider,
            earlier: Some(earlier),
            kind: edit.kind.clone(),
            sides: Sides::of(edit),
        })? {
            Answer::Upgrade(advice) => Some(advice),
            Answer::Edit(_) => None,
        }
    }
}
