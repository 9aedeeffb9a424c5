z = "eu-west-1b"
