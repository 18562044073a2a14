"""A federation across machines: the coordinator, the sites, and what each keeps on disk."""
