variable "nodes" {
  type = list(object({ name = string, mac = string }))
}

resource "terraform_data" "node" {
  count            = length(var.nodes)
  input            = var.nodes.*.mac[count.index]
  triggers_replace = var.nodes[count.index].name
}
