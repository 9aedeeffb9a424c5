//! Times the plan of one shape at growing sizes, and reports a fault if the time is superlinear.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use tfchurn_sim::config::{Config, Folder, LoadOptions};

use super::shapes::ScalingShape;
use crate::engine::Engine;
use crate::error::EngineError;
use crate::findings::FaultExample;
use crate::ingredients;
use crate::known::Signature;
use crate::promises::{Breach, FaultEvidence, PlannerFaultKind};
use crate::script::{self, SCRIPT_FILE, ScriptBinary};
use crate::transcript::Ending;
use crate::workspace::calls_of;

/// No larger size is tried after a plan that takes this much processor time.
const STOP_GROWING_AFTER: Duration = Duration::from_millis(1200);
/// A plan that takes less time than this is never reported, however fast its time grows.
const MIN_REPORTED_TIME: Duration = Duration::from_millis(700);
/// The time limit for one plan, since the next size of an exponential shape may take hours.
const PLAN_TIMEOUT: Duration = Duration::from_secs(20);
/// Growth with a higher exponent is a fault. Noise and `n log n` stay below it.
const MAX_EXPONENT: f64 = 1.6;
/// Growth with a higher exponent is reported as "worse than cubic". That makes it a separate fault
/// from quadratic growth, which needs a different fix.
const CUBIC_EXPONENT: f64 = 3.0;

#[derive(Clone, Copy)]
struct Timing {
    size: usize,
    seconds: f64,
}

/// Estimates `k` in `time = size^k`, after subtracting the start-up time that `startup` measures.
fn power(startup: Timing, small: Timing, large: Timing) -> f64 {
    // After subtracting, never go below the start-up time, since a smaller remainder is mostly
    // noise.
    let net = |it: Timing| (it.seconds - startup.seconds).max(startup.seconds);
    (net(large) / net(small)).ln() / (large.size as f64 / small.size as f64).ln()
}

fn load(shape: ScalingShape, size: usize) -> Result<Config, EngineError> {
    Ok(Config::load(Folder::in_memory(&shape.files(size)), LoadOptions::default())?)
}

/// Measures the processor time of one plan. `None` if the plan fails.
fn time(engine: &Engine, shape: ScalingShape, size: usize) -> Result<Option<Timing>, EngineError> {
    let mut workspace = engine.workspace()?;
    workspace.write_all(Path::new(""), &shape.files(size))?;
    _ = workspace.prepare(&calls_of(&load(shape, size)?), &BTreeSet::new())?;
    let transcript = workspace.plan(&[])?;
    let counts = transcript.is_success() || matches!(transcript.ending, Ending::TimedOut(_));
    Ok(counts.then_some(Timing { size, seconds: transcript.processor_time.as_secs_f64() }))
}

/// Times `shape`, and returns the fault if there is one. `index` is its position in the campaign.
pub(crate) fn measure(
    engine: &Engine,
    shape: ScalingShape,
    index: u64,
) -> Result<Option<(Signature, FaultExample)>, EngineError> {
    let (engine, mut points) =
        (&engine.with_timeout_of_at_most(PLAN_TIMEOUT), Vec::<Timing>::new());
    for &size in shape.sizes() {
        if points.last().is_none_or(|it| it.seconds < STOP_GROWING_AFTER.as_secs_f64()) {
            let Some(point) = time(engine, shape, size)? else { return Ok(None) };
            points.push(point);
        }
    }
    let [startup, .., mut small, _, mut large] = points[..] else { return Ok(None) };
    let is_fault = |small, large: Timing| {
        large.seconds > MIN_REPORTED_TIME.as_secs_f64()
            && power(startup, small, large) > MAX_EXPONENT
    };
    if !is_fault(small, large) {
        return Ok(None);
    }
    // Noise could have slowed the large plan or favoured the small one, so both are timed again.
    large.seconds =
        time(engine, shape, large.size)?.map_or(0.0, |it| it.seconds.min(large.seconds));
    small.seconds =
        time(engine, shape, small.size)?.map_or(f64::MAX, |it| it.seconds.max(small.seconds));
    if !is_fault(small, large) {
        return Ok(None);
    }
    let power = power(startup, small, large);
    let expectation = format!(
        "the time was to grow with the size, and it goes as the size to the power {power:.1}: {} {} take {:.2} s of CPU, and {} take {:.2} s",
        small.size,
        shape.noun(),
        small.seconds,
        large.size,
        large.seconds
    );
    let cause = if power > CUBIC_EXPONENT { "worse than cubic" } else { "worse than linear" };
    let breach =
        Breach::new(PlannerFaultKind::SlowPlan, expectation, FaultEvidence::Outlasts(PLAN_TIMEOUT))
            .because(cause);
    let mut files = BTreeMap::from([(
        SCRIPT_FILE.into(),
        timing_script(&breach, small, large, &engine.binary()),
    )]);
    for (folder, size) in [("smallest", startup.size), ("small", small.size), ("large", large.size)]
    {
        files.extend(
            shape.files(size).into_iter().map(|(path, text)| (format!("{folder}/{path}"), text)),
        );
    }
    let signature = breach.signature(ingredients::of_code(&load(shape, large.size)?));
    Ok(Some((signature, FaultExample { index, breach, files })))
}

/// The script that reproduces a slow plan. Its limit is lower than the hunt's, so that noise is
/// unlikely to make a slow binary pass during a bisection.
fn timing_script(breach: &Breach, small: Timing, large: Timing, binary: &ScriptBinary) -> String {
    let ratio = (large.size as f64 / small.size as f64).powf((1.0 + MAX_EXPONENT) / 2.0);
    format!(
        r#"{}
# Prints the CPU seconds of one plan.
cost() {{
  cp -R "$here/$1" "$work" && cd "$work/$1" && "$tf" init >out 2>&1 || return 1
  (timeout -s KILL {} "$tf" plan >out 2>&1; echo $? >status; times) | tail -n 1 | tr ms '  ' |
    awk '{{ print $1 * 60 + $2 + $3 * 60 + $4 }}'
  grep -qx -e 0 -e 137 status
}}

base=$(cost smallest) && small=$(cost small) && large=$(cost large) || exit 125
echo "Size 1 takes $base s of CPU, size {} takes $small s, and size {} takes $large s."
awk "BEGIN {{ exit ($large > 4 * $base && $large - $base > {ratio:.2} * ($small - $base)) }}"
"#,
        script::opening(&script::about(breach), binary),
        4 * PLAN_TIMEOUT.as_secs(),
        small.size,
        large.size,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_of_starting_up_is_not_counted() {
        let point = |size: usize, power: i32| Timing {
            size,
            seconds: 0.05 + (size as f64 / 100.0).powi(power),
        };
        let startup = Timing { size: 1, seconds: 0.05 };
        for wanted in [1, 2, 4] {
            assert!(
                (power(startup, point(100, wanted), point(400, wanted)) - f64::from(wanted)).abs()
                    < 0.01
            );
        }
    }
}
