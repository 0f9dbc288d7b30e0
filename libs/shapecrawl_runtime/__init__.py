"""What every service shares: the bus, the service loop, settings, metrics and URL rules."""
