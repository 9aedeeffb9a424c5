append_only = ["back"]
