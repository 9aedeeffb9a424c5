feature "v2" { default = false }
terraform { source = feature.v2.value ? "tfr:///acme/disk/aws?version=2.0.0" : "../../modules/m" }
