//! A case as commands for a shell, so that whoever mends a planner needs nothing of ours.

use std::collections::BTreeMap;

use tfchurn_sim::scenario::Case;

fn quoted(text: impl ToString) -> String {
    format!("'{}'", text.to_string().replace('\'', r"'\''"))
}

/// It runs in a temporary copy of its own folder. `program` is `terraform` or `tofu`.
pub fn script(case: &Case, program: &str) -> String {
    let mut lines = vec!["#!/bin/sh\nset -ex\nwork=$(mktemp -d)\ncp -R \"$(dirname \"$0\")\"/. \"$work\"\ncd \"$work\"".to_owned()];
    lines.push(format!("{program} init\n{program} apply -auto-approve"));
    let mut variables = BTreeMap::new();
    for (at, step) in case.steps.iter().enumerate() {
        lines.push(format!("\n# Step {}", at + 1));
        lines.extend(
            step.swap.iter().map(|(file, new)| {
                format!("cp {} {}", quoted(new.display()), quoted(file.display()))
            }),
        );
        lines.extend((!step.swap.is_empty()).then(|| format!("{program} init")));
        variables.extend(&step.set);
        let values = serde_json::to_string(&variables).unwrap_or_default();
        lines.extend(
            (!step.set.is_empty())
                .then(|| format!("printf %s {} > terraform.tfvars.json", quoted(values))),
        );
        lines.extend(step.taint.iter().map(|it| format!("{program} taint {}", quoted(it))));
        lines.extend(step.vanish.iter().map(|it| format!("{program} state rm {}", quoted(it))));
        let flags = step
            .target
            .iter()
            .map(|it| format!(" -target={}", quoted(it)))
            .chain(step.destroy.then(|| " -destroy".into()));
        lines.push(format!(
            "{program} plan{} -out=plan\n{program} apply plan",
            flags.collect::<String>()
        ));
    }
    lines.join("\n") + "\n"
}
