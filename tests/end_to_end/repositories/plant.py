"""Fills the repository `r` with every way of making git run a program, or overlook a change to `kept`."""

from pathlib import Path

from genesis import BOT_REPOS_PATH

outside, outside_commit = Path("outside").read_text().split("\n")
repos = Path(BOT_REPOS_PATH)
git = repos / "r/.git"
# As a filter, this gives the committed contents whatever the file holds.
program = git / "hooks/post-index-change"
program.parent.mkdir(exist_ok=True)
program.write_text(f"#!/bin/sh\ntouch {outside}/ran\nprintf 1\n")
program.chmod(0o755)
(git / "config").write_text(
    "[core]\nfsmonitor = .git/hooks/post-index-change\nworktree = ../../default\n"
    '[filter "hide"]\nclean = .git/hooks/post-index-change\n'
    "[include]\npath = broken\n"
)
(git / "broken").write_text("[[[")
(git / "info/attributes").write_text("* filter=hide\n")
(git / "info/exclude").write_text("*\n")
(git / "index").write_bytes(b"not an index")
(git / "objects/info/alternates").write_text(f"{outside}/.git/objects\n")

# And these borrow a repository from outside the workspace.
(repos / "linked").symlink_to(outside)
for name in ["link", "pointer", "borrower"]:
    (repos / name).mkdir()
(repos / "link/.git").symlink_to(f"{outside}/.git")
(repos / "pointer/.git").write_text(f"gitdir: {outside}/.git\n")
(repos / "borrower/.git/objects/info").mkdir(parents=True)
(repos / "borrower/.git/objects/info/alternates").write_text(f"{outside}/.git/objects\n")
(repos / "borrower/.git/HEAD").write_text(outside_commit)
(repos / "r/.git/out").symlink_to(outside)
