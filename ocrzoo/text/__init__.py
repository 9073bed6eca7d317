"""Reading text from images: data, training, decoding and scoring."""
