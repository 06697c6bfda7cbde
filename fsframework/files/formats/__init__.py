"""One module with a `read` for each format, and what those modules share."""
