"""What sites and the coordinator both keep or exchange: keys, cards, rosters and logs."""
