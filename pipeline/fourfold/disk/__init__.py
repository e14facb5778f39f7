"""Files on this machine: locks, scratch space and safe replacement."""
