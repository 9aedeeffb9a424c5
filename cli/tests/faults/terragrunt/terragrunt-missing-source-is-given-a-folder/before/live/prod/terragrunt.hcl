terraform { source = "tfr:///acme/factory/google?version=1.0.0" }
inputs = { f = "${get_repo_root()}/conf/projects" }
