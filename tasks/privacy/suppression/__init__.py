"""Cell suppression: hides small cells, and those that would give them away."""
