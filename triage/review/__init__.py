"""Batches out to reviewers, verdicts back, and the decisions that follow."""
