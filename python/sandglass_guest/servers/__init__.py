"""What a gateway talks to. These speak each service's protocol, and the engine's fakes keep its state."""
