"""Linen modules. None of them sees a config."""
