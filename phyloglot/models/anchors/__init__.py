"""Finds the windows of a newscast in which the anchor speaks."""
