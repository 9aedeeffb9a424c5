variable "rules" {
  type = list(map(string))
}

resource "terraform_data" "rule" {
  count = length(var.rules)

  triggers_replace = [
    var.rules[count.index]["port"],
    lookup(var.rules[count.index], "ipv4", null),
    lookup(var.rules[count.index], "ipv6", null),
    lookup(var.rules[count.index], "action", "allow"),
  ]
}
