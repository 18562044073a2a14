"""The adaptation to Flower. No name outside Flower's public API is used anywhere else."""
