terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "ports" {
  type = map(number)
}

variable "path" {
  type = string
}

variable "delay" {
  type = number
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_lb_target_group" "service" {
  for_each = var.ports

  name                 = each.key
  port                 = each.value
  protocol             = "HTTP"
  vpc_id               = aws_vpc.main.id
  deregistration_delay = var.delay

  health_check {
    path = var.path
  }
}
