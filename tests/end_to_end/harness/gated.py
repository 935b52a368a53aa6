"""Stays running for exactly as long as a test needs, and counts how often it was started."""

import os
import time

with open("starts", "a") as starts:
    starts.write("x")
print("before")
while not os.path.exists("go"):
    time.sleep(0.01)
print("after")
result = "through"
