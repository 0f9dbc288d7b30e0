"""Reading the files and text that users give."""
