resource "terraform_data" "d" {
  triggers_replace = filemd5("script.sh")
}
