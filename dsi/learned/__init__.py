"""The network that proposes the motion between key poses, and its training."""
