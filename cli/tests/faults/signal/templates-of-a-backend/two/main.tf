terraform {
  backend "s3" {
    bucket = "states"
    key    = "applications/$application_name/terraform.tfstate"
  }
}

resource "terraform_data" "app" {}
