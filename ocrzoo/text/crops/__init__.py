"""Preparing a crop of one line for the network. `prepare.prepare_crop` is the way in."""
