subnets = ["a", "b"]
