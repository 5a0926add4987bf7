"""Logistic regression: fitting, calibrating, measuring, scoring. Touches no file and no clock."""
