"""The container's PID 1. Standard library only, single-threaded, and sparing with imports to start fast."""
