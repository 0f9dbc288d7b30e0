"""Work on stored images: what each lacks, handing it out, and storing the results."""
