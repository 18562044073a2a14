"""A site: its part in a run, its policy, and the records that it keeps."""
