terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "topic" {
  type = string
}

variable "display" {
  type = string
}

variable "raw" {
  type = bool
}

variable "queues" {
  type = set(string)
}

resource "aws_sns_topic" "events" {
  name         = var.topic
  display_name = var.display
}

resource "aws_sns_topic_subscription" "queue" {
  for_each = var.queues

  topic_arn            = aws_sns_topic.events.arn
  protocol             = "sqs"
  endpoint             = "arn:aws:sqs:us-east-1:123456789012:${each.key}"
  raw_message_delivery = var.raw
}
