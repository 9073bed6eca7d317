"""Generated pages, whose lines are known exactly: print, typescripts, receipts and screens."""
