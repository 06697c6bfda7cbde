"""A few selected features with a small model, which can be stored and applied to new samples."""
