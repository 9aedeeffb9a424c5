resource "terraform_data" "r0" {
  lifecycle {
    create_before_destroy = true
  }
}

module "app" {
  source = "./app"
  ids_0 = [terraform_data.r0.id]
}
