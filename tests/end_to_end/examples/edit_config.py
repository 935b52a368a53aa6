import json

from genesis import BOT_REPOS_PATH, sanitize_path

path = f"{BOT_REPOS_PATH}/default/kiln.json"
with open(path) as file:
    settings = json.load(file)
settings["firings"] += 1
with open(path, "w") as file:
    json.dump(settings, file, indent=2)
result = {"settings": settings, "path": sanitize_path(path)}
