resource "google_service_account" "app" {
  account_id = "app"
  project    = "two"
}

resource "google_project_iam_member" "viewer" {
  project = "shared"
  role    = "roles/viewer"
  member  = google_service_account.app.member
}
