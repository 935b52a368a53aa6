"""Exits with 1 if any order in orders.csv breaks a rule."""

import csv
import os
import sys
from pathlib import Path

import order_rules

import genesis

context = genesis.REQUIRED_CHECK_CONTEXT
assert context is not None
largest = context["blueprint_inputs"]["largest_quantity"]

text = (Path(os.environ["GENESIS_MISSION_REPO_PATH"]) / "orders.csv").read_text()
orders = list(csv.DictReader(text.splitlines()))
invalid = [order["id"] for order in orders if not order_rules.is_valid(order, largest)]
print(f"{len(orders)} orders, invalid: {', '.join(invalid) or 'none'}")
sys.exit(1 if invalid or not orders else 0)
