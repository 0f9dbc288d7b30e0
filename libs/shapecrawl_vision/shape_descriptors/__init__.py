"""Numbers that describe an outline."""
