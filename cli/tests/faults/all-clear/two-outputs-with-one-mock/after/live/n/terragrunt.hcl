terraform { source = "git::https://example.invalid/x.git?ref=v1" }
inputs={a=1}
