"""Generated lines of print: words, set in fonts and worn like scans."""
