"""Plays a race with real processes. It uses nothing of the simulator, and can be exported as one file.

That file is these modules one after another, so names must differ between them, and each imports names from
the others, and never a module.
"""
