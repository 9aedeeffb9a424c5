terraform {
  backend "s3" {
    bucket = "b"
    key    = "app"
  }
}

variable "file" {}

data "terraform_remote_state" "net" {
  backend = "s3"
  config  = { bucket = "b", key = "net" }
}

data "acme_documents" "all" {
  file = var.file
}

resource "terraform_data" "object" {
  input            = data.terraform_remote_state.net.outputs.zone
  triggers_replace = data.acme_documents.all.text
}
