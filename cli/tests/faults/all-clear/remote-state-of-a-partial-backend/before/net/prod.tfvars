z = "eu-west-1a"
