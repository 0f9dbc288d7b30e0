"""Running the services in one process, or reaching a cluster."""
