"""The operator's tools: the functions of a Python file that a policy names."""
