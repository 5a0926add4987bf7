"""Turns an article into 0/1 features. Touches no file of the user's and no clock."""
