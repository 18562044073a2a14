"""The coordinator: its folder, and the socket through which specs reach it."""
