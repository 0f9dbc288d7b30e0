"""One URL: how it is found, filtered and moved from state to state."""
