"""Plays generated requests and kubectl commands on a real API server and on the fake, and compares them."""
