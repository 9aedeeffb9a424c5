resource "terraform_data" "net" {}

module "app" {
  source = "./app"
  v      = terraform_data.net.id
}
