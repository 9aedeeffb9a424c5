terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "script" {
  type = string
}

variable "replace" {
  type = bool
}

variable "team" {
  type = string
}

resource "aws_instance" "server" {
  ami                         = "ami-12c6146b"
  instance_type               = "t3.micro"
  user_data                   = var.script
  user_data_replace_on_change = var.replace
  tags                        = { Team = var.team }
}
