"""The alternating direction method of multipliers, the inner method for terms that have a prox."""
