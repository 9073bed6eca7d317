"""Reading many files into results on disk, so that a stopped run can simply be started again."""
