"""Runs in a sandbox for a caller who is outside one. The gateway supplies `plan`."""

from genesis_sdk._sqlite import export

result = export(plan)  # noqa: F821
