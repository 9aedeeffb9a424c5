data "archive_file" "z" {
  type        = "zip"
  source_dir  = "${path.module}/src"
  output_path = "o.zip"
}
resource "terraform_data" "d" { triggers_replace = data.archive_file.z.output_sha }
