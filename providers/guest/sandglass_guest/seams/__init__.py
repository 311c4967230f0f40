"""Stand-ins for the parts of the standard library that touch time, threads or the machine."""
