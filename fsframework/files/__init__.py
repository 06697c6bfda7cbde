"""Reading data files. `loading.load` is the entry point."""
