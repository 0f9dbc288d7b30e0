"""Pages, images, files and the links between them: how they enter the index and leave it."""
