"""Measurements of the product, grouped by subject. `python -m benchmarks` lists them."""
