"""Runs statements on a SQLite file, and prints the first column of their rows."""

import sqlite3
import sys

with sqlite3.connect(sys.argv[2], timeout=30) as database:
    for statement in sys.argv[1].split(";"):
        for row in database.execute(statement):
            print(row[0])
