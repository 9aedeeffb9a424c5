terraform {
 source="../modules/m"
 extra_arguments "v" {
 commands=["apply"]
 arguments=["-var","z=a"]
}
}
