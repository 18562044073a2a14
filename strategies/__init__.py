"""An exact, encrypted sum of integer vectors, and the FedAvg over it. Knows no charts."""
