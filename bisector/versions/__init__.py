"""From the two versions that the user typed to the candidates between them."""
