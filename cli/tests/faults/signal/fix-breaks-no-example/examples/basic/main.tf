resource "terraform_data" "subnet" {
  count = 2
}

module "mounts" {
  source = "../.."
  ids    = terraform_data.subnet[*].id
}
