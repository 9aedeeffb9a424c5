hosts = ["eu-west-1b", "eu-west-1a"]
