"""Writes a plan as one file. None of this goes into that file."""
