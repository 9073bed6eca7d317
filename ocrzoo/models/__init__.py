"""The networks: plain HybridBlocks that know nothing of files, losses or training."""

STRIDE = 4  # a text network gives one frame of output for this many columns of its image
