"""From input files to a committed run. score.py has the order."""
