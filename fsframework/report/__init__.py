"""Self-contained HTML reports of a selection or an evaluation."""
