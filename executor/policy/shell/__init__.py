"""Reads bash, and finds every program and file that a command would use. It runs nothing."""
