"""Optical flow and body parts from two frames, by a network that learns both from renders."""
