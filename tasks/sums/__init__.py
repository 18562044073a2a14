"""How a site's program asks for sums over all sites."""
