"""The models that ship in this folder. recipes/ready rebuilds them."""

from pathlib import Path

NAMES = "ready", "ready-lite"


def file_of(name: object) -> Path | None:
    """If this is the very name of a shipped model. A `Path`, or "./ready", is always the user's own file."""
    return Path(__file__).with_name(f"{name}.h5") if isinstance(name, str) and name in NAMES else None
