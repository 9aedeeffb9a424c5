variable "f" {}
module "p" {
  source     = "acme/factory/google"
  version    = "1.0.0"
  config_dir = var.f
}
