"""Drawing a `Scene` at random, within the user's settings."""
