"""Pages whose lines are known: transcribed scans, and generated pages."""
