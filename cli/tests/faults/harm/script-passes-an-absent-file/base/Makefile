a:
	terraform apply -var-file=prod.tfvars
