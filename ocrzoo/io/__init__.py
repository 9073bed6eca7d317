"""Reading users' text files and tables, and writing results so that none is lost."""
