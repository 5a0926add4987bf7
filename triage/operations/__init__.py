"""Running unattended. pipeline.py has the order of all that `triage run` does."""
