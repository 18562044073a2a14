"""Everything that uses Flower beyond its public API."""
