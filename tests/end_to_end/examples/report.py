# ruff: noqa: F821 - the request supplies `table`.
from genesis import BOT_REPOS_PATH, sanitize_path

path = f"{BOT_REPOS_PATH}/default/tides.csv"
with open(path, "w") as file:
    file.write(table)
result = sanitize_path(path)
