"""Each thing that a guard refuses, with its rule and its words. `report.rs` knows the same rule ids."""

from __future__ import annotations

from typing import NamedTuple


class Refusal(NamedTuple):
    """`reason` has a place for the path or the call."""

    rule: str
    reason: str
    advice: str


SOURCE = Refusal(
    "workspace_source_unreadable",
    "'{}' is source code, which a run may write but not read",
    "Read documents and data only. To work on this file's text, pass it in as a variable.",
)
LOADED_CODE = Refusal(
    "dynamic_code_execution",
    "'{}' is not part of the environment, so it cannot be imported or run",
    "Put the code that you need into the submitted code, or use an environment that has the package.",
)
UNPINNED_CODE = Refusal(
    "dynamic_code_execution",
    "'{}' is neither pinned nor installed, so a check cannot import or run it",
    "Read the file as data, or declare it among the check's libraries in the blueprint.",
)
UNPINNED_TEXT = Refusal(
    "dynamic_code_execution",
    "`{}` would run code that no pin covers",
    "Read the repository's files as data, with `ast.parse`, `ast.literal_eval` or `json`.",
)
UNPINNED_SETTINGS = Refusal(
    "dynamic_code_execution",
    "'{}' would set up a package as it is imported, and no pin covers it",
    "Import packages before changing folder or copying files into scratch.",
)
MISSION_WRITE = Refusal(
    "fs_probe",
    "'{}' is in the mission's repository, which a check may only read",
    "Write under BOT_SCRATCH_PATH, which is the working folder.",
)
CREDENTIAL = Refusal(
    "sensitive_file",
    "'{}' is an environment, credential or secret file, which a run may not read",
    "Do without it, or ask for the values that the task needs to be passed in.",
)
GIT_INTERNAL = Refusal(
    "sensitive_file",
    "'{}' is one of Git's internal files, which a run may not read",
    "Read the working tree's documents and data, and skip `.git` when walking a repository.",
)
OUTSIDE = Refusal(
    "fs_probe",
    "'{}' is outside the workspace",
    "Use a relative path or `tempfile`, or build the path from BOT_SCRATCH_PATH, BOT_REPOS_PATH or BOT_GIT_PATH in the "
    "`genesis` module.",
)
DESCRIPTOR_CALL = Refusal(
    "descriptor_access",
    "`os.{}` works on raw file descriptors, which a run may not do",
    "Use `open`, `pathlib` or `tempfile`. The mode 'x' creates a file only if it is new, and "
    "`contextlib.redirect_stdout` redirects output.",
)
FOREIGN_DESCRIPTOR = Refusal(
    "descriptor_access",
    "descriptor {} belongs to the sandbox, and not to the code",
    "Use only the standard streams and the files that the code opened.",
)
