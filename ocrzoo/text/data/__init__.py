"""Users' labelled images: label files, lists, file names and transcribed pages."""
