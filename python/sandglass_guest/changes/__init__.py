"""What differs between two trees. It runs by itself, outside the simulated machine."""
