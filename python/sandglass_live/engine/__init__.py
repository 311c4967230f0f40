"""Plays a run on a real Docker engine of its own."""
