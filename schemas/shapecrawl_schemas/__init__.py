"""The events that shapecrawl's services exchange, and the topics that carry them."""
