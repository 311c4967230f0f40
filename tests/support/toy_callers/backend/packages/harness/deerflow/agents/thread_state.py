"""No key of this state has a reducer."""
