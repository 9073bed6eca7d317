"""What is kept on disk: model folders and the weights in them."""
