- id: tfchurn
  name: tfchurn
  description: Finds the Terraform edits that replace more than they should
  # pre-commit's `rust` language cannot install from a workspace, so a script gets the binary.
  language: script
  entry: scripts/pre-commit-hook check --recursive
  files: (\.(tf|tofu|tfvars)(\.json)?|\.hcl)$
  exclude: (^|/)\.terra(form|grunt-cache)/
  pass_filenames: false
  require_serial: true
