"""Running a stored model, and taking it to another process."""
