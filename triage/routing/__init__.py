"""Thresholds, routes and ranking. Touches no file and no clock."""
