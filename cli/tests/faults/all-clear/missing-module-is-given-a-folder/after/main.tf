module "m" {
  source  = "acme/x/aws"
  version = "1.0.0"
  dir     = "${path.module}/conf"
}
