"""The engine for GTA V: scenes become a FiveM resource, and the frames it captures become videos."""
