"""Reading a table of ratings or events from text, Parquet or a DataFrame."""
