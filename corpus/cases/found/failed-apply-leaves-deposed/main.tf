variable "image" {
  default = 1
}

resource "testcloud_server" "host" {
  name  = "host"
  image = var.image
  lifecycle {
    create_before_destroy = true
  }
}

resource "testcloud_server" "disk" {
  name    = "disk"
  parents = [testcloud_server.host.id]
}

resource "testcloud_server" "probe" {
  name  = "probe"
  peers = [testcloud_server.disk.id]
}
