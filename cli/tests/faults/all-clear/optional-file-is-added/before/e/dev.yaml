z: b
