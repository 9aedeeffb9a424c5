resource "aws_route53_resolver_endpoint" "out" {
  for_each           = toset(["live"])
  direction          = "OUTBOUND"
  security_group_ids = ["sg-1"]
  ip_address { subnet_id = "subnet-1" }
}

resource "aws_route53_resolver_rule" "zone" {
  for_each             = toset(["a.example.com", "b.example.com"])
  domain_name          = each.key
  rule_type            = "FORWARD"
  resolver_endpoint_id = aws_route53_resolver_endpoint.out["live"].id
}
