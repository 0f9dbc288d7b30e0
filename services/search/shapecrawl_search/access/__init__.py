"""What a token that is limited to some crawls gets in place of the store, the indexes and the indexer."""
