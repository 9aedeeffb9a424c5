//! The progress bar, the time limit and Ctrl-C handling for long commands.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tfchurn_explore::Progress;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Semantics;

use crate::profile::Profile;

/// The bar appears only after this long, so that quick runs show none.
const BAR_DELAY: Duration = Duration::from_millis(300);
/// When standard error is not a terminal and cannot show a bar, a progress line is printed this
/// often.
const SECONDS_BETWEEN_LINES: u64 = 30;
const EXIT_INTERRUPTED: i32 = 130;

/// Signals this close together count as one, because the `timeout` program signals both the process
/// and its process group.
const SAME_SIGNAL: Duration = Duration::from_millis(200);

/// The flag that the first Ctrl-C or SIGTERM sets. A second signal ends the process.
///
/// The first call installs the signal handler.
pub fn interruption() -> &'static Arc<AtomicBool> {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let flag = Arc::new(AtomicBool::new(false));
        let handler_flag = flag.clone();
        let mut first = None;
        _ = ctrlc::set_handler(move || {
            handler_flag.store(true, Ordering::Relaxed);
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

/// Shows progress on standard error: a bar on a terminal, and an occasional line in a log.
pub struct Meter {
    bar: ProgressBar,
    unit: String,
    started: Instant,
    done: AtomicU64,
    total: AtomicU64,
    /// How many lines have been written to a log.
    lines_logged: AtomicU64,
    pub profile: Option<Profile>,
}

impl Meter {
    pub fn new(unit: &str, is_profiled: bool) -> Meter {
        let style = ProgressStyle::with_template(&format!(
            "{{bar:30}} {{pos}}/{{len}} {unit}, {{elapsed}}"
        ));
        let bar =
            ProgressBar::no_length().with_style(style.unwrap_or(ProgressStyle::default_bar()));
        Meter {
            bar,
            unit: unit.into(),
            started: Instant::now(),
            lines_logged: 0.into(),
            done: 0.into(),
            total: 0.into(),
            profile: is_profiled.then(Profile::default),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn show(&self, done: u64, total: u64) {
        if self.elapsed() > BAR_DELAY {
            self.bar.set_length(total);
            self.bar.set_position(done);
        }
    }

    fn show_count(&self) {
        let [done, total] = [&self.done, &self.total].map(|it| it.load(Ordering::Relaxed));
        self.show(done, total);
        let seconds = self.elapsed().as_secs();
        let lines_due = seconds / SECONDS_BETWEEN_LINES;
        if lines_due > 0
            && self.bar.is_hidden()
            && self.lines_logged.fetch_max(lines_due, Ordering::Relaxed) < lines_due
        {
            crate::render::notice(&format!(
                "tried {done} of {total} {} so far, in {seconds} seconds",
                self.unit
            ));
        }
    }

    /// Clears the bar, and prints the profile if there is one.
    pub fn finish(&self) {
        if self.elapsed() > BAR_DELAY {
            self.bar.finish_and_clear();
        }
        self.profile.iter().for_each(|profile| crate::render::write_stderr(&profile.report()));
    }
}

/// A [`Meter`] with a time limit, measured from when the meter was created.
pub struct Timed<'a> {
    pub meter: &'a Meter,
    pub limit: Option<Duration>,
}

impl Progress for Timed<'_> {
    fn phase(&self, name: &'static str) {
        self.meter.profile.iter().for_each(|profile| profile.enter(name));
    }

    fn world_applied(&self, world: &World, semantics: Semantics) {
        self.meter.profile.iter().for_each(|profile| profile.sample(world, semantics));
    }

    fn expect(&self, scenarios: usize) {
        self.meter.total.fetch_add(scenarios as u64, Ordering::Relaxed);
    }

    fn advance(&self) {
        self.meter.done.fetch_add(1, Ordering::Relaxed);
    }

    fn should_stop(&self) -> bool {
        self.meter.show_count();
        is_interrupted() || self.limit.is_some_and(|limit| self.meter.elapsed() >= limit)
    }

    fn share(&self, parts: usize, whole: usize) -> Option<Box<dyn Progress + '_>> {
        let (now, limit) = (self.meter.elapsed(), self.limit?);
        let share =
            limit.saturating_sub(now).mul_f64(parts.min(whole) as f64 / whole.max(1) as f64);
        Some(Box::new(Timed { limit: Some(now.saturating_add(share)), ..*self }))
    }

    fn is_interrupted(&self) -> bool {
        is_interrupted()
    }
}
