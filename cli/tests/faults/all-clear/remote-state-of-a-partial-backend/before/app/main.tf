terraform {
  backend "s3" {
    bucket = "b"
    key    = "app"
    region = "eu-west-1"
  }
}
data "terraform_remote_state" "n" {
  backend = "s3"
  config  = { bucket = "b", key = "net", region = "eu-west-1" }
}
resource "aws_ebs_volume" "v" {
  availability_zone = data.terraform_remote_state.n.outputs.z
  size              = 10
}
