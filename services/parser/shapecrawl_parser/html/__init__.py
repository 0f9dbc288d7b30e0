"""Reading a page's markup, text and links."""
