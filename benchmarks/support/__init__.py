"""What the benchmarks share: the product, servers, loopback sites and sets of images."""
