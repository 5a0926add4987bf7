"""Reads files as people save them, and turns their rows into articles or rejected rows."""
