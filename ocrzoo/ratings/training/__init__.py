"""Training on ratings or on implicit feedback, and searching for the settings."""
