"""A run's secrets: given to the tools that the policy names, and masked in everything that is shown."""

from executor.secrets.masker import MASK, MaskedValueError, Masker
from executor.secrets.sources import Secrets

__all__ = ["MASK", "MaskedValueError", "Masker", "Secrets"]
