"""Prints a secret in each way that careless code does, between angle brackets."""

import base64
import html
import json
import os
import sys
import time
from urllib.parse import quote, quote_plus

for name in ("SECRET_TOKEN", "SECRET_ODD"):
    value = os.environ[name]
    data = value.encode()
    forms = [value, value.lower(), value.upper(), quote(value), quote(value, safe=""), quote_plus(value)]
    forms += [repr(value)[1:-1], ascii(value)[1:-1], repr(data)[2:-1], html.escape(value), data.hex()]
    forms += [json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], repr(json.dumps(value))[2:-2]]
    forms += [base64.b64encode(data).decode(), base64.urlsafe_b64encode(data).decode()]
    for form in forms:
        print(f"<{form}>")

token = os.environ["SECRET_TOKEN"]
for user in ("a", "ab", "abc"):
    print(base64.b64encode(f"{user}:{token}".encode()).decode(), file=sys.stderr)
for character in f"<{token}>\n":
    print(character, end="", flush=True)
    time.sleep(0.01)

result = {token: [os.environ["SECRET_ODD"], int(os.environ["SECRET_PIN"]), len(token)]}
