"""The networks: plain HybridBlocks that know nothing of files, losses or training."""
