"""When a URL is visited again, and when its answer is believed."""
