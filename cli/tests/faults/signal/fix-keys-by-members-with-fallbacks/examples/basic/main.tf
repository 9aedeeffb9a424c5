module "firewall" {
  source = "../.."
  rules = [
    { port = 80, ipv4 = "10.0.0.0/8" },
    { port = 443, ipv4 = "10.1.0.0/16" },
  ]
}
