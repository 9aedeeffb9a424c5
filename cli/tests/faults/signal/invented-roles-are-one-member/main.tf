variable "topics" {
  type = map(object({
    exclusive = optional(map(list(string)), {})
    additive  = optional(map(object({ role = string, member = string })), {})
  }))
  default = {}
}

locals {
  exclusive = merge([for t, v in var.topics : { for role, members in v.exclusive : "${t}/${role}" => { topic = t, role = role, members = members } }]...)
  additive  = merge([for t, v in var.topics : { for k, g in v.additive : "${t}/${k}" => merge(g, { topic = t, role = keys(v.exclusive)[0] }) }]...)
}

resource "google_pubsub_topic_iam_binding" "exclusive" {
  for_each = local.exclusive
  topic    = each.value.topic
  role     = each.value.role
  members  = each.value.members
}

resource "google_pubsub_topic_iam_member" "additive" {
  for_each = local.additive
  topic    = each.value.topic
  role     = each.value.role
  member   = each.value.member
}
