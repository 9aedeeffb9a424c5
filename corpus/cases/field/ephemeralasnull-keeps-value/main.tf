variable "tok" {
  default   = "a"
  ephemeral = true
}

resource "terraform_data" "a" {
  triggers_replace = ephemeralasnull(var.tok)
}
