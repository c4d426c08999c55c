"""Naming an action from one or a few examples with no training, after HAA4D (Tseng et al.)."""
