"""What the pages tell of a crawl beyond its counts."""
