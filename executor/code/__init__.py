"""Source code as text: its definitions, its syntax, and which files are tests. Nothing here reads a file."""
