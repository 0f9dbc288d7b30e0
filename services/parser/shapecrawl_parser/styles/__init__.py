"""Reading CSS for the images that it shows."""
