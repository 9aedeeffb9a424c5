locals {
  environment = basename(abspath(path.root))
  hosts       = ["${local.environment}-a", "${basename(path.cwd)}-b"]
}

resource "terraform_data" "host" {
  count            = length(local.hosts)
  triggers_replace = local.hosts[count.index]
}

resource "terraform_data" "named" {
  for_each = toset([local.environment])
}
