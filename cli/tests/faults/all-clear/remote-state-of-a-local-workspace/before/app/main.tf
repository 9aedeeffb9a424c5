data "terraform_remote_state" "n" {
  backend = "local"
  config  = { path = "../net/terraform.tfstate.d/prod/terraform.tfstate" }
}
resource "terraform_data" "d" { triggers_replace = data.terraform_remote_state.n.outputs.z }
