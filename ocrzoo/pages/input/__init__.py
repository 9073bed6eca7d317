"""From files and folders to the images of single pages."""
