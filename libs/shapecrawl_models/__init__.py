"""Pretrained models. Their libraries are an extra, and are imported only when a model is loaded."""
