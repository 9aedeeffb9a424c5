terraform apply -var 'zones=["b","a"]'
