"""The built-in terms, stages and recipes. They use only the public names of fsframework."""
