generate "locals" {
  path      = "locals.tf"
  if_exists = "overwrite"
  contents  = <<EOT
locals {
  owner = "${get_env("OWNER", "ops")}"
  note  = "old"
}
EOT
}
