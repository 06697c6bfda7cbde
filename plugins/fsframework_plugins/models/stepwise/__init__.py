"""The search for lines, curves and interactions that the data prove."""
