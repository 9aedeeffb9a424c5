terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "domain" {
  type = string
}

variable "hosts" {
  type = list(string)
}

variable "ttl" {
  type = number
}

variable "comment" {
  type = string
}

resource "aws_route53_zone" "main" {
  name    = var.domain
  comment = var.comment
}

resource "aws_route53_record" "host" {
  count = length(var.hosts)

  zone_id = aws_route53_zone.main.zone_id
  name    = "${var.hosts[count.index]}.${var.domain}"
  type    = "A"
  ttl     = var.ttl
  records = ["192.0.2.${count.index + 1}"]
}
