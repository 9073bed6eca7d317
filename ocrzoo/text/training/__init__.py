"""Training the text models. Nothing that only reads images imports this package."""
