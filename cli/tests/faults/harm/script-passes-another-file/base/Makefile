apply:
	terraform apply -var-file=env/prod.json
