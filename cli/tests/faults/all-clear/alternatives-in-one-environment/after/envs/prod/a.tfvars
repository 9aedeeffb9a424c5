z = "eu-west-1c"
