variable "ids_0" {}
