"""Finding a page's images and their words."""
