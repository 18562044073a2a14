"""From a spec and a site's rows to charts. Knows neither Flower nor encryption."""
