terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "role" {
  type = string
}

variable "description" {
  type = string
}

variable "policies" {
  type = list(string)
}

resource "aws_iam_role" "app" {
  name        = var.role
  description = var.description
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_policy" "access" {
  for_each = toset(var.policies)

  name = each.key
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "${each.key}:List*", Resource = "*" }]
  })
}

resource "aws_iam_role_policy_attachment" "access" {
  count = length(var.policies)

  role       = aws_iam_role.app.name
  policy_arn = aws_iam_policy.access[var.policies[count.index]].arn
}
