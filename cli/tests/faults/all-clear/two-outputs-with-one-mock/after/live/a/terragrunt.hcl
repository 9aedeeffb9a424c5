terraform { source = "../../modules/m" }
dependency "n" {
 config_path="../n"
 mock_outputs={z="mock", y="mock"}
}
inputs = { z = dependency.n.outputs.y }
