"""The plugin contracts: one module per kind of term."""
