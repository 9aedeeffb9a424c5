resource "google_service_account" "app" {
  account_id = "app"
  project    = "one"
}

resource "google_project_iam_member" "viewer" {
  project = "shared"
  role    = "roles/viewer"
  member  = google_service_account.app.member
}
