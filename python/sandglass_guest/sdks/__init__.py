"""Stand-ins for the clients of outside services. Each turns calls into calls on the fake world."""
