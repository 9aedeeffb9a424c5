variable "envs" {
  default = { a = {}, b = {} }
}

resource "terraform_data" "r3" {
  triggers_replace = [0]
}

module "env" {
  source = "./env"
  for_each = var.envs
}
