resource "terraform_data" "r0" {}

module "app" {
  source = "./app"
  ids_0 = [terraform_data.r0.id]
}
