"""Types and geometry that the rest shares."""
