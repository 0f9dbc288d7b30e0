"""The checks of `shapecrawl doctor`."""
