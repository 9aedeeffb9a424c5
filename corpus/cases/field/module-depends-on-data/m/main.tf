module "in" {
  source = "./in"
}

output "t" {
  value = module.in.t
}
