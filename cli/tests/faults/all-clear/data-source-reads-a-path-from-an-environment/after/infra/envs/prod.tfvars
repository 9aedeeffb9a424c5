f = "../conf/zone.txt"
