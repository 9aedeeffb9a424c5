variable "hosts" { default = ["a.example.com", "b.example.com", "c.example.com"] }

resource "aws_lb_listener_rule" "host" {
  count        = length(var.hosts)
  listener_arn = "arn:aws:elasticloadbalancing:eu-west-1:123456789012:listener/app/web/1/2"

  action {
    type             = "forward"
    target_group_arn = "arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/3"
  }

  condition {
    host_header { values = [var.hosts[count.index]] }
  }
}

resource "aws_iam_user" "person" {
  count = length(local.people)
  name  = local.people[count.index]
}

locals {
  people = ["ann", "bo", "cy"]
}
