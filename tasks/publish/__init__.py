"""From pooled sums to the charts that may leave a site."""
