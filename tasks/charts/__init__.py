"""Chart types, and the drawing that they share."""
