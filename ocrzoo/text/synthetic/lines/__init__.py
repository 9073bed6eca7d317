"""Generated lines of print: random text, rendered in fonts and degraded like a scan."""
