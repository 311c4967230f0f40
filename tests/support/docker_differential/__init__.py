"""Plays generated calls on a real Docker engine and on the fake, and compares what a client sees."""
