"""The fast solver: working sets around compiled splitting or block coordinate descent."""
