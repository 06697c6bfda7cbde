"""Errors, type aliases and safe text."""

import time

IMPORTED_AT = time.time()  # a source file that has changed since may differ from the module in memory
