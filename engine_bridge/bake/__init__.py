"""Makes the files in `engine_bridge/data`: `python -m engine_bridge.bake`, which needs anny and Blender."""
