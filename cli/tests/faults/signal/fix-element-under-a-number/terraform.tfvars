names   = ["alder", "birch", "cedar"]
servers = 2
