"""Steering a crawl toward its topic."""
