"""The sandbox image, named by a hash of its inputs and built on first use.

It is a stack of layers, each with a tag of its own, so a change rebuilds only what lies above it.
"""

from collections.abc import Sequence

from docker import APIClient

from executor.progress import step
from executor.sandbox.image.plan import Image, Progress, find_image, plan_layers

__all__ = ["Image", "Progress", "ensure_image", "plan_layers"]


def ensure_image(
    client: APIClient,
    *,
    base: str | None = None,
    packages: Sequence[str] = (),
    toolchains: Sequence[str] = (),
    progress: Progress | None = None,
) -> Image:
    """The image for a policy's `base`, `packages` and `toolchains`. Progress goes to stderr unless a
    callback takes it."""
    progress = progress or step
    parent = find_image(client, base) if base else None
    if base and parent is None:
        from executor.sandbox.image.base import pull_named_base

        parent = pull_named_base(client, base, progress)
    layers = plan_layers(parent, packages, toolchains)
    if image := find_image(client, layers[-1].tag):
        return image

    from executor.sandbox.image.build import build_layers

    return build_layers(client, parent, layers, progress)
