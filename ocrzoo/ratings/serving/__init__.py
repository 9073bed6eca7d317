"""Using a trained model: predictions, top-k recommendations and their scores."""
