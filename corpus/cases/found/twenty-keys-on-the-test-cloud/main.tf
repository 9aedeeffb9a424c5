resource "testcloud_server" "bastion" {
  name = "bastion"
}

resource "testcloud_key" "admin" {
  for_each   = toset([for number in range(20) : "key-${number}"])
  name       = each.key
  public_key = "ssh-ed25519 AAAA${each.key}"
}

resource "testcloud_attachment" "admin" {
  for_each = testcloud_key.admin
  server   = testcloud_server.bastion.id
  key      = each.value.id
}
