"""Generated captchas and lines of print."""
