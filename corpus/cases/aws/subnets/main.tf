terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "ranges" {
  type = list(string)
}

variable "zones" {
  type = list(string)
}

variable "team" {
  type = string
}

variable "public" {
  type = bool
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Team = var.team }
}

resource "aws_subnet" "private" {
  count = length(var.ranges)

  vpc_id                  = aws_vpc.main.id
  cidr_block              = var.ranges[count.index]
  availability_zone       = element(var.zones, count.index)
  map_public_ip_on_launch = var.public
}

resource "aws_route_table" "private" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route_table_association" "private" {
  count = length(var.ranges)

  subnet_id      = aws_subnet.private[count.index].id
  route_table_id = aws_route_table.private.id
}
