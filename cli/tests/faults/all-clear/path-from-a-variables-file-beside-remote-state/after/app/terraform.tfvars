file = "app.yaml"
