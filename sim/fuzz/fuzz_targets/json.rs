//! Fuzzes each kind of JSON input. Any bytes must either be accepted or give a diagnostic that can be shown.

#![no_main]

use std::path::Path;

use tfchurn_sim::config::{Folder, LoadOptions};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::format::from_json;
use tfchurn_sim::provider::Knowledge;
use tfchurn_sim::scenario::{Case, World};
use tfchurn_sim::semantics::Semantics;

const CODE: &str = r#"
variable "nodes" { default = 2 }
variable "names" {
  type    = set(string)
  default = ["a"]
}
resource "null_resource" "node" { count = var.nodes }
resource "null_resource" "link" {
  for_each = var.names
  triggers = { node = null_resource.node[0].id }
}
"#;

fn run(case: &Case, folder: Folder) -> Result<(), Diagnostic> {
    let config = case.load(folder, LoadOptions::default())?;
    World::new(&config).with_inputs(case.inputs(&config)?).run(Semantics::FIXED, &case.steps)?;
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let code = || Folder::in_memory([("main.tf", CODE)]);
    let text = String::from_utf8_lossy(bytes);
    let outcomes = [
        run(&Case::default(), Folder::in_memory([("main.tf.json", bytes)])),
        run(&Case::default(), code().with("terraform.tfvars.json", bytes)),
        Case::read(&code().with("case.json", bytes))
            .and_then(|case| run(&case.unwrap_or_default(), code())),
        from_json(Path::new("facts.json"), &text)
            .and_then(|facts| run(&Case { facts, ..Case::default() }, code())),
        Knowledge::default().add_schemas(&text).map_err(Diagnostic::new),
    ];
    outcomes.iter().filter_map(|it| it.as_ref().err()).for_each(tfchurn_sim_fuzz::assert_showable);
});
