resource "testcloud_key" "admin" {
  name       = "deploy"
  public_key = "ssh-rsa AAAAB3NzaC1yc2E deploy@build\n"
}

resource "testcloud_server" "worker" {
  name = "worker"
  keys = [testcloud_key.admin.id]
}
