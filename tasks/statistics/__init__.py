"""What a cell shows: the sums that it takes, and how they become a value."""
