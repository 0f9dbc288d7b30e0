"""What the other parts of the fetcher share."""
