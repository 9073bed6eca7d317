"""Writing a model as a graph that runs without ocrzoo."""
