resource "google_compute_subnetwork" "app" {
  name          = "app"
  network       = "projects/shop/global/networks/main"
  ip_cidr_range = "10.0.0.0/24"
}
