import os
import sys
from pathlib import Path

import rules

answer = (Path(os.environ["GENESIS_MISSION_REPO_PATH"]) / "answer.txt").read_text()
print(answer)
sys.exit(3 if rules.accepts(answer) else 4)
