"""The state of every article, derived from the runs and the verdicts. All our SQL is here."""
