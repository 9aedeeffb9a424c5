env:
  TF_VAR_z: prod
