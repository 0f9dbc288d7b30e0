"""Measurements of the product, each beside its target or a peer. `python -m benchmarks` lists them."""
