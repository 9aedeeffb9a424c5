resource "testcloud_server" "r0" {
  count = 1
  name  = "r0-${count.index}"
  lifecycle {
    postcondition {
      condition     = self.id != ""
      error_message = "This always holds."
    }
  }
}
