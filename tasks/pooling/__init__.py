"""Which figures the sites add up, and in what order."""
