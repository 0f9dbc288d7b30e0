"""The shapecrawl command, and the wiring of the services into one process or many."""
