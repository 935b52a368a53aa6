"""Sends a secret in a query and in a header, page after page, to a site that echoes what it got."""

import os

import requests

from genesis_sdk import Genesis, GenesisError

key = os.environ["SECRET_TIDE_KEY"]
site = globals()["site"]

one = requests.get(site, params={"harbour": "Vigo", "key": key}, timeout=30).json()
print("asked for", one["path"])
pages = [requests.get(site, params={"page": n}, headers={"Authorization": f"Bearer {key}"}, timeout=30) for n in (1, 2)]
heard = [page.json()["headers"]["Authorization"] for page in pages]

try:
    Genesis.from_environment().artifacts.write_text(f"{key}.txt", "")
    refusal = None
except GenesisError as error:
    refusal = str(error)
result = {"arrived": heard == [f"Bearer {key}"] * 2, "heard": heard, "refusal": refusal}
