//! Fuzzes the evaluator. Any text must either load, apply and plan again after a taint, or give a
//! diagnostic that can be shown.

#![no_main]

use tfchurn_sim::config::Config;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::NamedSemantics;

fn run(text: &str) -> Result<(), Diagnostic> {
    let config = Config::from_text(text)?;
    for named in [NamedSemantics::latest(), NamedSemantics::old()] {
        let mut world = World::new(&config);
        world.start(named.semantics).map_err(|error| world.locate(&error))?;
        let taint = world.state.managed().take(1).map(|first| first.address.clone()).collect();
        World::new(&config).run(named.semantics, &[Step { taint, ..Step::default() }])?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(diagnostic) = run(text) {
        tfchurn_sim_fuzz::assert_showable(&diagnostic);
    }
});
