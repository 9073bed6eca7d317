"""Finding the lines of text on a page."""
