//! What the user sees and can do while a long command runs: a bar, and Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tfchurn_explore::Progress;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Semantics;

use crate::profile::Profile;

/// Work that ends sooner needs no bar.
const PATIENCE: Duration = Duration::from_millis(300);
const EXIT_INTERRUPTED: i32 = 130;

/// `timeout` sends its signal twice, to the process and to its group.
const SAME_SIGNAL: Duration = Duration::from_millis(200);

/// Set by the first Ctrl-C or SIGTERM, once this has been asked for. A second ends the process.
pub fn interruption() -> &'static Arc<AtomicBool> {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let flag = Arc::new(AtomicBool::new(false));
        let own = flag.clone();
        let mut first = None;
        _ = ctrlc::set_handler(move || {
            own.store(true, Ordering::Relaxed);
            if first.get_or_insert_with(Instant::now).elapsed() > SAME_SIGNAL {
                std::process::exit(EXIT_INTERRUPTED);
            }
        });
        flag
    });
    &FLAG
}

pub fn is_interrupted() -> bool {
    interruption().load(Ordering::Relaxed)
}

/// Draws on standard error, and only if that is a terminal.
pub struct Meter {
    bar: ProgressBar,
    started: Instant,
    /// How long the search may go on.
    pub time: Option<Duration>,
    done: std::sync::atomic::AtomicU64,
    total: std::sync::atomic::AtomicU64,
    pub profile: Option<Profile>,
}

impl Meter {
    pub fn new(unit: &str, profiles: bool) -> Meter {
        let style = ProgressStyle::with_template(&format!(
            "{{bar:30}} {{pos}}/{{len}} {unit}, {{elapsed}}"
        ));
        let bar =
            ProgressBar::no_length().with_style(style.unwrap_or(ProgressStyle::default_bar()));
        Meter {
            bar,
            started: Instant::now(),
            time: None,
            done: 0.into(),
            total: 0.into(),
            profile: profiles.then(Profile::default),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn show(&self, done: u64, total: u64) {
        if self.elapsed() > PATIENCE {
            self.bar.set_length(total);
            self.bar.set_position(done);
        }
    }

    /// Clears the bar, and prints the profile if there is one.
    pub fn finish(&self) {
        if self.elapsed() > PATIENCE {
            self.bar.finish_and_clear();
        }
        self.profile.iter().for_each(|profile| crate::render::tell(&profile.report()));
    }
}

impl Progress for Meter {
    fn phase(&self, name: &'static str) {
        self.profile.iter().for_each(|profile| profile.enter(name));
    }

    fn settled(&self, world: &World, semantics: Semantics) {
        self.profile.iter().for_each(|profile| profile.sample(world, semantics));
    }

    fn expect(&self, scenarios: usize) {
        self.total.fetch_add(scenarios as u64, Ordering::Relaxed);
    }

    fn advance(&self) {
        self.show(self.done.fetch_add(1, Ordering::Relaxed), self.total.load(Ordering::Relaxed));
    }

    fn should_stop(&self) -> bool {
        is_interrupted() || self.time.is_some_and(|time| self.elapsed() >= time)
    }

    fn is_interrupted(&self) -> bool {
        is_interrupted()
    }
}
