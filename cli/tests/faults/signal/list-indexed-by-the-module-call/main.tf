locals {
  sites = ["east", "west"]
  disks = ["data", "logs"]
}

module "site" {
  source = "./site"
  count  = length(local.sites)
  name   = local.sites[count.index]
  disks  = local.disks
}
