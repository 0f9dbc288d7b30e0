"""Reading lists of image URLs, a row at a time."""
