"""What the indexer keeps for watches. The watcher does the scoring and the calls."""
