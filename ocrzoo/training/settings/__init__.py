"""From flags, arguments and recipes to the checked settings of a run."""
