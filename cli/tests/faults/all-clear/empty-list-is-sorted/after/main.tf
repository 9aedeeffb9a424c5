variable "zones" {
  type    = list(string)
  default = []
}
resource "terraform_data" "v" { triggers_replace = sort(var.zones) }
