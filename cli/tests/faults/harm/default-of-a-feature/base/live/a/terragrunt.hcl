terraform { source="../../modules/m" }
feature "f" { default=false }
inputs = { hosts = feature.f.value ? ["eu-west-1b","eu-west-1a"] : ["eu-west-1a","eu-west-1b"] }
