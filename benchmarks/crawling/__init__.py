"""What a crawl chooses to fetch, and when."""
