"""What this process runs on: its install, its machine and its threads."""
