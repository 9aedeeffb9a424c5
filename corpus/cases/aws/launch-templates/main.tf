terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "name" {
  type = string
}

variable "size" {
  type = string
}

variable "team" {
  type = string
}

resource "aws_launch_template" "node" {
  name          = var.name
  image_id      = "ami-12c6146b"
  instance_type = var.size
}

resource "aws_ssm_parameter" "version" {
  name  = "/nodes/template"
  type  = "String"
  value = "${aws_launch_template.node.id}:${aws_launch_template.node.latest_version}"
  tags  = { Team = var.team }
}
