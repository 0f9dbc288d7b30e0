"""The renderer: runs the scripts of pages in a browser that has no network."""
