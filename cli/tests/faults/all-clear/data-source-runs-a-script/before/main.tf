data "external" "z" { program = ["bash", "scripts/z.sh"] }
resource "terraform_data" "d" { triggers_replace = data.external.z.result.a }
