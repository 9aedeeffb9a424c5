resource "tls_private_key" "k" {
  algorithm = "ECDSA"
}

variable "subj" {
  default = [{ cn = "a" }]
}

variable "dns" {
  default = ["a", "b"]
}

resource "tls_cert_request" "r" {
  private_key_pem = tls_private_key.k.private_key_pem
  dns_names       = var.dns
  dynamic "subject" {
    for_each = var.subj
    iterator = s
    content {
      common_name = s.value.cn
    }
  }
}

resource "terraform_data" "u" {
  triggers_replace = tls_cert_request.r.cert_request_pem
}
