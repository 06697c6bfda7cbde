"""The probability that each feature has an effect, by sampling from a spike-and-slab model."""
