variable "envs" {
  default = { a = {}, b = {} }
}

module "env" {
  source = "./env"
  for_each = var.envs
}
