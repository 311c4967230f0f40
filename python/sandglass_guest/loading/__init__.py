"""Imports: the checkout's modules for each gateway life, and the rest for each worker."""
