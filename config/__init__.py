"""The example settings, installed as `triage.config` so that `triage init` can start from them."""
