resource "aws_cognito_user_pool" "users" {
  name = "users"

  username_configuration {
    case_sensitive = false
  }
}
