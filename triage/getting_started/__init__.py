"""The demo, and a first settings file."""
