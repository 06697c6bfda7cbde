"""From named columns to features and targets, whatever the format."""
