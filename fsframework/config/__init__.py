"""From names and configuration to term objects."""
