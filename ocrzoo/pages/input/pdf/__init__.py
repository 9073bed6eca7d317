"""PDFs as input. PDFium renders their pages, and pikepdf tells what the pages are made of."""
