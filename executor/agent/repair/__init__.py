"""Repair without tools: the controller finds the place, and the model only writes code."""
