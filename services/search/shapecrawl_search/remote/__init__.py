"""The indexes of one search process, for another: questions for the command, a snapshot for a replica."""
