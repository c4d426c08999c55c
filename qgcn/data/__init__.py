"""Training data: motion capture and H3WB, filmed by random cameras through an imperfect detector."""
