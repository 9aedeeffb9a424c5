module "db" {
  source = "./hosts"
  names  = ["db-1", "db-2"]
}

module "web" {
  source = "./hosts"
  names  = ["web-1", "web-2"]
}
