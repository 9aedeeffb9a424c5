variable "lim" {
  default = 1
}

variable "n" {
  type = number
  validation {
    condition     = var.n < var.lim
    error_message = "big"
  }
}

resource "terraform_data" "r" {
  triggers_replace = var.n
}
