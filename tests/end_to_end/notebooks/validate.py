"""Holds checked.ipynb to the schema. nbformat mends a missing or repeated id, and only warns."""

import json
import warnings
from pathlib import Path

import nbformat

with warnings.catch_warnings():
    warnings.simplefilter("error")
    nbformat.validate(json.loads(Path("checked.ipynb").read_bytes()))
    print("valid")
