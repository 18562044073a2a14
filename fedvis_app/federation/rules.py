"""What the sites enforce, and the coordinator must know of to word a failure."""

FEWEST_WITHOUT_NOISE = 3  # sites: each of two could subtract its own rows
WAITING = "the spec waits for approval"
WITH_AND_WITHOUT = "rule with-and-without"
