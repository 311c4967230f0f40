"""A Kubernetes cluster. `rest` and what it imports are the API server, and know nothing of the engine."""
