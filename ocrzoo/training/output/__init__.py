"""What a run writes: its folder, its checkpoints, its model and its report."""
