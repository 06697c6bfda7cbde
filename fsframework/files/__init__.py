"""Reading data files. `loading.load` is the entry point; each format is one module with a `read`."""
