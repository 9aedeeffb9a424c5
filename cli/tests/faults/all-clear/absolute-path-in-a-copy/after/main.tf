resource "terraform_data" "build" {
  input            = "after"
  triggers_replace = abspath(path.module)
}
