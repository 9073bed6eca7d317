"""The ways of fitting the factors. `ratings.family.SOLVERS` lists them."""
