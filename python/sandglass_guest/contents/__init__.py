"""What is inside a sandbox: its files, the shell that works on them, and the marks of its users."""
