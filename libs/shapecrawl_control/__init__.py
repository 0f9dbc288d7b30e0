"""What operators ask about a crawl, and ask of it. The command and the API both use it."""
