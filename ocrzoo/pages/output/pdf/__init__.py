"""Writing searchable PDFs."""
