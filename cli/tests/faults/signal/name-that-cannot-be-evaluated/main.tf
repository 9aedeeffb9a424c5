variable "instance_type" {
  default = "t3.small"
}

module "label" {
  source = "example/label/null"
}

resource "random_pet" "name" {
  keepers = merge({ type = var.instance_type }, module.label.enabled ? { on = "yes" } : {})
}

resource "aws_launch_configuration" "node" {
  name          = "node-${random_pet.name.id}"
  image_id      = "ami-1"
  instance_type = var.instance_type

  lifecycle {
    create_before_destroy = true
  }
}
