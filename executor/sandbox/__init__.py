"""Containers and the channel into them. This package is handed its judges and knows no policy."""
