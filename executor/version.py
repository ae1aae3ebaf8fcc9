"""The release, as the package and each transcript name it."""

__version__ = "0.2.0"
