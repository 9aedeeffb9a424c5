resource "terraform_data" "build" {
  input            = "before"
  triggers_replace = abspath(path.module)
}
