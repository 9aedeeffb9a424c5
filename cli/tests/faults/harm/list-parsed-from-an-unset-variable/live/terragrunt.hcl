terraform {
  source = "../zones"
}

inputs = {
  domains = get_env("APP_DOMAINS", "[\"one.test\", \"two.test\"]")
}
