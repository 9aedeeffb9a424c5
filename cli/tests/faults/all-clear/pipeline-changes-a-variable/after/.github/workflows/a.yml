env:
  TF_VAR_z: other
