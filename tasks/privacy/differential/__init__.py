"""Differential privacy: a spec's budget, each site's share of the noise, and denoising."""
