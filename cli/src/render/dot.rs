//! The instance graph of each step, in Graphviz's language.

use std::fmt::Write;

use tfchurn_check::picture::PictureVertex;
use tfchurn_check::plan::PlanComparison;

use super::drawing::colour;
use super::printable;

fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
    )
}

/// Draws a cluster for each step, under the first semantics that could plan it.
pub fn plan(comparison: &PlanComparison) -> String {
    let mut graph = String::from(
        "digraph plan {\n  rankdir=LR;\n  node [shape=box, style=filled, fontname=monospace];\n",
    );
    for (at, step) in comparison.steps.iter().enumerate() {
        let Some(picture) = comparison
            .results_of_step(at)
            .find_map(|(_, step_result)| step_result?.picture.as_ref())
        else {
            continue;
        };
        let id = |name: &dyn std::fmt::Display| quoted(&format!("{at} {name}"));
        _ = writeln!(
            graph,
            "  subgraph cluster_{at} {{\n    label={};",
            quoted(&format!("Step {}: {step}", at + 1))
        );
        for (name, _) in step.assignments() {
            _ = writeln!(
                graph,
                "    {} [label={}, shape=ellipse, fillcolor=white];",
                id(name),
                quoted(name)
            );
        }
        for (address, action) in &picture.instances {
            let label = quoted(
                &action.map_or(address.to_string(), |action| format!("{address} ({action})")),
            );
            let width = if picture.victims.contains(address) { 3 } else { 1 };
            _ = writeln!(
                graph,
                "    {} [label={label}, fillcolor=\"{}\", penwidth={width}];",
                id(address),
                colour(*action)
            );
        }
        for ((from, to), leads_to_victim) in &picture.edges {
            let from = match from {
                PictureVertex::Input(name) => id(name),
                PictureVertex::Instance(address) => id(address),
            };
            _ = writeln!(
                graph,
                "    {from} -> {} [color={}];",
                id(to),
                if *leads_to_victim { "red, penwidth=2" } else { "gray" }
            );
        }
        graph += "  }\n";
    }
    graph + "}\n"
}
