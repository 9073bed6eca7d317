"""Finding the images and labels in a user's files."""
