module "disks" {
  source = "../.."
  disks  = [{ name = "logs", zone = "a" }, { name = "data", zone = "b" }]
}
