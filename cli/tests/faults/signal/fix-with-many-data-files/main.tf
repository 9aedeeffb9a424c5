locals {
  teams = [for name in sort(fileset(path.module, "teams/*.yaml")) : yamldecode(file(name))]
}

resource "terraform_data" "team" {
  count            = length(local.teams)
  triggers_replace = local.teams[count.index].name
}
