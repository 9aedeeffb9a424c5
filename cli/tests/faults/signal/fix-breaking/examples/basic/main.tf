module "disks" {
  source = "../.."
  disks  = [{ name = "logs", size = 1 }, { name = "data", size = 2 }]
}
