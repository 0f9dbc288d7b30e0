"""Who may use the API, and who changed what."""
