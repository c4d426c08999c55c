"""Clothed, skinned people: the baked body, their looks, and fitting a motion to them."""
