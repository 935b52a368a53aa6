"""Print pip's settings as one line of JSON, whether or not pip is installed."""

from __future__ import annotations

import configparser
import contextlib
import json
import os
import sys
from pathlib import Path


def configuration_files() -> list[Path]:
    """List the files that pip reads, each overriding those before it."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    files = [Path(folder, "pip/pip.conf") for folder in shared]
    files.append(Path("/etc/pip.conf"))
    if not (named and Path(named).exists()):
        # A container's user may have no home.
        with contextlib.suppress(RuntimeError, KeyError):
            own = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
            files += [Path.home() / ".pip/pip.conf", Path(own, "pip/pip.conf")]
    files.append(Path(os.environ.get("VIRTUAL_ENV") or sys.prefix, "pip.conf"))
    return [*files, Path(named)] if named else files


def option_name(name: str) -> str:
    """Spell an option as pip's documentation does."""
    name = name.lower().replace("_", "-")
    return "timeout" if name == "default-timeout" else name


def read_settings() -> dict[str, str]:
    """Merge the files and the variables in pip's order."""
    parser = configparser.RawConfigParser()
    parser.read(configuration_files(), encoding="utf-8")
    pairs = [pair for section in ("global", "install") if parser.has_section(section) for pair in parser.items(section)]
    pairs += [(name.removeprefix("PIP_"), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    settings = {option_name(name): value for name, value in pairs if value}
    # pip trusts the system's authorities, where uv has a list of its own.
    with contextlib.suppress(ImportError):
        import ssl  # An interpreter can be built without it.

        if authorities := ssl.get_default_verify_paths().cafile:
            settings.setdefault("cert", authorities)
    return settings


if __name__ == "__main__":
    try:
        sys.stdout.write(json.dumps(read_settings()) + "\n")
    except (configparser.Error, UnicodeError) as error:
        sys.exit(str(error))
