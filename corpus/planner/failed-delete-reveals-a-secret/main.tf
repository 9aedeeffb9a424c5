resource "testcloud_server" "r0" {
  name = "r0"
  tags = { key0 = sensitive("test-secret-r0-0"), key1 = sensitive("test-secret-r0-0"), key2 = sensitive("test-secret-r0-0") }
  lifecycle {
    create_before_destroy = true
  }
}
