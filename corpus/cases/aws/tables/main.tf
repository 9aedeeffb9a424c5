terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "keys" {
  type = map(string)
}

variable "team" {
  type = string
}

variable "recovery" {
  type = bool
}

resource "aws_dynamodb_table" "store" {
  for_each = var.keys

  name         = each.key
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = each.value
  tags         = { Team = var.team }

  attribute {
    name = each.value
    type = "S"
  }

  point_in_time_recovery {
    enabled = var.recovery
  }
}
