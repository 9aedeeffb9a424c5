terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "ports" {
  type = list(number)
}

variable "range" {
  type = string
}

variable "note" {
  type = string
}

variable "group" {
  type = string
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_security_group" "web" {
  name_prefix = "web"
  description = var.group
  vpc_id      = aws_vpc.main.id

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "ingress" {
  count = length(var.ports)

  type              = "ingress"
  security_group_id = aws_security_group.web.id
  protocol          = "tcp"
  from_port         = var.ports[count.index]
  to_port           = var.ports[count.index]
  cidr_blocks       = [var.range]
  description       = var.note
}
