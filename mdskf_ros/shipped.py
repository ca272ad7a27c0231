"""Where the shipped scenarios and driver presets are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# pip and colcon install config/ inside the package; a checkout has it beside the package.
CONFIG_FOLDER = _PACKAGE / "config" if (_PACKAGE / "config").is_dir() else _PACKAGE.parent / "config"
