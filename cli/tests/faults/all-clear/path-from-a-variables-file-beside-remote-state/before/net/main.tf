terraform {
  backend "s3" {
    bucket = "b"
    key    = "net"
  }
}

output "zone" { value = "a" }
