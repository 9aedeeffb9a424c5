terraform {
  source = "../hosts"
}

inputs = {
  names = ["${get_terragrunt_dir()}/a", "${get_terragrunt_dir()}/b"]
}
