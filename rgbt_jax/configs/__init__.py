"""The presets. Each module has `get_config(variant)`."""
