env:
  TF_VAR_hosts: '["eu-west-1b","eu-west-1a"]'
