"""The embedder: what stored images show, and where their subjects are."""
