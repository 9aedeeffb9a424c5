terraform {
  backend "s3" {
    bucket = "b"
    key    = "a"
    region = "eu-west-1"
  }
}
module "m" {
  source = "../modules/m"
  hosts  = ["eu-west-1a", "eu-west-1b"]
}
