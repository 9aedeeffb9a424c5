terraform {
  source = "../hosts"
}

generate "values" {
  path      = "values.auto.tfvars"
  if_exists = "overwrite"
  contents  = "names = [\"${get_env("FIRST", "a")}\", \"b\"]"
}
