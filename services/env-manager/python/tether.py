"""Run a command for no longer than standard input stays open.

The service holds the other end, which the kernel closes however the service
dies. This process leads a group, so one signal ends all that the command started.
"""

import os
import signal
import subprocess
import sys
import threading


def end_group_at_end_of_input() -> None:
    """Wait for the service to let go, then kill the group."""
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> int:
    """Run the command in the arguments, and return its exit code."""
    threading.Thread(target=end_group_at_end_of_input, daemon=True).start()
    try:
        code = subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.stderr.write(f"cannot run {sys.argv[1]}: {error.strerror}\n")
        return 1
    if code < 0:
        sys.stderr.write(f"{sys.argv[1]} was killed by signal {-code}\n")
        return 1
    return code


if __name__ == "__main__":
    sys.exit(main())
