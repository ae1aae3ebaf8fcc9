"""Terraform as a tool: its sources, plans and state, and the container that it has to itself."""
