data "template_file" "t" {
  template = "x"
}

output "t" {
  value = data.template_file.t.rendered
}
