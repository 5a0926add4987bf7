"""From labels and verdicts to a saved model, and judging it. train.py has the order."""
