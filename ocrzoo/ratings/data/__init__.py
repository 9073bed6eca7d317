"""Reading, generating and splitting ratings."""
