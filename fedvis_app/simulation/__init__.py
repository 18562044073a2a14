"""A rehearsal in Flower's simulation runtime, for `flwr run` and `--engine simulation`."""
