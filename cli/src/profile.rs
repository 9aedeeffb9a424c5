//! `--profile`: the time spent in each phase, and the slowest declarations and expressions of a plan.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tfchurn_oracles::wording::counted;
use tfchurn_sim::config::{NodeId, Term};
use tfchurn_sim::eval::{Error, Observer};
use tfchurn_sim::plan::PlanRequest;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::{Place, Span};
use tfchurn_sim::value::Value;

use crate::render::{Page, Tone, location};

const MOST_ROWS: usize = 10;
const SAMPLING: &str = "profiling";

/// Collects timings from all threads.
#[derive(Default)]
pub struct Profile(Mutex<Timings>);

#[derive(Default)]
struct Timings {
    /// The total time of each phase, in order of first use.
    phases: Vec<(&'static str, Duration)>,
    /// The phase that each thread is in, and when it began. Folders are checked in parallel.
    current: BTreeMap<Option<usize>, (&'static str, Instant)>,
    declarations: Vec<Timing>,
    expressions: Vec<Timing>,
}

struct Timing {
    time: Duration,
    place: Place,
    what: String,
}

/// Times each declaration, and each expression without its subexpressions.
#[derive(Default)]
struct Stopwatch {
    node: Option<(NodeId, Instant)>,
    nodes: BTreeMap<NodeId, Duration>,
    /// A stack of the terms being evaluated. Each entry has the term's start time and the time
    /// spent in its children.
    term_stack: Vec<(Instant, Duration)>,
    /// The total time and the number of evaluations of each term.
    terms: BTreeMap<Span, (Duration, usize)>,
}

impl Observer for Stopwatch {
    fn node(&mut self, node: Option<NodeId>) {
        if let Some((last, since)) =
            std::mem::replace(&mut self.node, node.map(|it| (it, Instant::now())))
        {
            *self.nodes.entry(last).or_default() += since.elapsed();
        }
    }

    fn enter(&mut self) {
        self.term_stack.push((Instant::now(), Duration::ZERO));
    }

    fn leave(&mut self, term: &Term, outcome: Result<Value, Error>) -> Result<Value, Error> {
        if let Some((since, inner)) = self.term_stack.pop() {
            let spent = since.elapsed().saturating_sub(inner);
            let (total, evaluations) = self.terms.entry(term.span).or_default();
            *total += spent;
            *evaluations += 1;
            self.term_stack.last_mut().into_iter().for_each(|(_, outer)| *outer += since.elapsed());
        }
        outcome
    }
}

impl Timings {
    /// Adds the time since a phase began to its total.
    fn close(&mut self, (phase, since): (&'static str, Instant)) {
        match self.phases.iter_mut().find(|(name, _)| *name == phase) {
            Some((_, total)) => *total += since.elapsed(),
            None => self.phases.push((phase, since.elapsed())),
        }
    }
}

impl Profile {
    /// Ends the current phase of this thread, and begins the phase `name`.
    pub fn enter(&self, name: &'static str) {
        if let Ok(mut timings) = self.0.lock()
            && let Some(last) =
                timings.current.insert(rayon::current_thread_index(), (name, Instant::now()))
        {
            timings.close(last);
        }
    }

    /// Plans `world` once, and records its slowest declarations and expressions.
    pub fn sample(&self, world: &World, semantics: Semantics) {
        self.enter(SAMPLING);
        let (config, mut watch) = (world.config(), Stopwatch::default());
        _ = world.planner(semantics).plan_observed(
            &world.state,
            PlanRequest::default(),
            &mut watch,
        );
        let Ok(mut timings) = self.0.lock() else { return };
        let declaration = |(node, time): (NodeId, Duration)| Timing {
            time,
            place: config.sources.place(config[node].span),
            what: config.describe(node),
        };
        let expression = |(span, (time, calls))| {
            let place = config.sources.place(span);
            let what = format!("column {}, evaluated {}", place.column(), counted(calls, "time"));
            Timing { time, what, place }
        };
        timings.declarations.extend(costliest(watch.nodes, |time| *time).map(declaration));
        timings.expressions.extend(costliest(watch.terms, |(time, _)| *time).map(expression));
    }

    pub fn report(&self) -> String {
        let (mut page, Ok(mut timings)) = (Page::default(), self.0.lock()) else {
            return String::new();
        };
        std::mem::take(&mut timings.current).into_values().for_each(|phase| timings.close(phase));
        page.line(Tone::Strong, "Time by phase");
        for (name, time) in timings.phases.iter().filter(|(name, _)| *name != SAMPLING) {
            page.line(Tone::Plain, format!("  {:>10.3} ms  {name}", time.as_secs_f64() * 1e3));
        }
        let Timings { declarations, expressions, .. } = &mut *timings;
        for (title, rows) in
            [("declarations", declarations), ("expressions, without subexpressions", expressions)]
        {
            page.line(Tone::Strong, format!("In one plan, the costliest {title}"));
            rows.sort_by_key(|row| std::cmp::Reverse(row.time));
            let mut seen = std::collections::BTreeSet::new();
            for row in rows
                .iter()
                .filter(|it| {
                    seen.insert((&it.place.file.path, it.place.range.start, it.place.range.end))
                })
                .take(MOST_ROWS)
            {
                page.line(
                    Tone::Plain,
                    format!(
                        "  {:>10.3} ms  {}  {}",
                        row.time.as_secs_f64() * 1e3,
                        location(&row.place),
                        row.what
                    ),
                );
            }
        }
        page.finish()
    }
}

fn costliest<K, V>(
    all: BTreeMap<K, V>,
    time: impl Fn(&V) -> Duration,
) -> impl Iterator<Item = (K, V)> {
    let mut all: Vec<_> = all.into_iter().collect();
    all.sort_by_key(|(_, cost)| std::cmp::Reverse(time(cost)));
    all.into_iter().take(MOST_ROWS)
}
