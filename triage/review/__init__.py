"""The review loop: the state of each article, batches out, verdicts back."""
