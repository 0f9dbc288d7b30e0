"""How relevant a page, a link and an image are."""
