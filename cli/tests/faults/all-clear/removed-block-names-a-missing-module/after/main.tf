module "db" {
  source = "acme/db/aws"
}

removed {
  from = module.db
}
