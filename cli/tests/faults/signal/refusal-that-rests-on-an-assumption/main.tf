variable "freeform_tags" {
  default = { team = "web" }
}

resource "acme_address" "own" {
  freeform_tags = var.freeform_tags
}

resource "aws_security_group" "web" {
  name        = "web"
  description = acme_address.own.id
}

resource "aws_instance" "web" {
  ami                    = "ami-1"
  instance_type          = "t3.micro"
  vpc_security_group_ids = [aws_security_group.web.id]
}
