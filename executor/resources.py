"""Where the shipped policies and the image's sources are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout keeps them at its top level.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled" / "policies").is_dir() else _PACKAGE.parent

POLICIES = _ROOT / "policies"
SANDBOX_IMAGE = _ROOT / "sandbox-image"
