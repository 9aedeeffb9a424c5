z: c
