"""Judge selectors on rows that they have not seen."""
