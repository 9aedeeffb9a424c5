resource "acme_zone" "main" {
  plan = "free"
}

resource "acme_record" "host" {
  count = 20
  zone  = acme_zone.main.id
  name  = "host-${count.index}"
}
