terraform {
  source = "../hosts"
}

locals {
  stages = { prod = { names = ["x", "y"] } }
}

inputs = merge({ names = ["a", "b"] }, lookup(local.stages, get_env("STAGE", "dev"), {}))
