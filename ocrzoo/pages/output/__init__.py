"""Writing pages that were read: as text, JSON, ALTO, hOCR or a searchable PDF."""
