"""Transcribed pages: reading ALTO and PAGE files, and cutting their lines out of the scans."""
