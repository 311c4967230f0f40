"""Docker's command line and its Engine API, over one model of the daemon."""
