feature "disk" { default = false }
terraform { source = "../../modules/m" }
inputs = { on = feature.disk.value }
