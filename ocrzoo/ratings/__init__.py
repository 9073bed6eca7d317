"""Matrix factorization of ratings: reading them, solving, recommending and scoring."""
