f = "../data/prod"
