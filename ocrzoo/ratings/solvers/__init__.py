"""The ways of fitting the factors. `choice.SOLVERS` lists them."""
