variable "is_read_only" {
  default = false
}

resource "google_project_iam_binding" "audit" {
  project = "example"
  role    = "roles/viewer"
  members = ["group:audit@example.com"]
}

resource "google_project_iam_binding" "support" {
  project = "example"
  role    = var.is_read_only ? "roles/viewer" : "roles/editor"
  members = ["group:support@example.com"]
}
