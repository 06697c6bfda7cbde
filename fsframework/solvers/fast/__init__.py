"""The fast solver: working sets around compiled block coordinate descent."""
