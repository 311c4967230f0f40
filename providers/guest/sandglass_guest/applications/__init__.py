"""How each application's providers are loaded, configured and called."""
