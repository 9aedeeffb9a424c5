terraform {
  source = "../hosts"
}

inputs = merge({ names = ["a", "b"] }, jsondecode(get_env("EXTRA", "{}")))
