"""Training recognisers on real and synthetic clips, and using them."""
