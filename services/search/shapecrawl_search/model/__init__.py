"""What can be asked, and the listed images that answers are made from."""
