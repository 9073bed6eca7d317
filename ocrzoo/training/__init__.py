"""The one training loop. It knows neither images nor ratings: see task.py."""
