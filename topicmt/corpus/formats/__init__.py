"""A reader for each kind of corpus file. Each yields rows, in the file's order."""
