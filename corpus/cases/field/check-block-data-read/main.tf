resource "terraform_data" "a" {}

check "c" {
  data "template_file" "t" {
    template = "x"
  }
  assert {
    condition     = data.template_file.t.rendered == "x"
    error_message = "no"
  }
}
