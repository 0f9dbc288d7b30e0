"""Speed and memory of a crawl."""
