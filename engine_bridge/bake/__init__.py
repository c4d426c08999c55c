"""Makes the files in `engine_bridge/data`. For developers: `python -m engine_bridge.bake` needs anny and bpy."""
