"""Print what identifies this interpreter, as one line of JSON.

Interpreters too old to be supported run this too, so that the refusal can name
their version. It keeps to syntax that they know.
"""

import json
import platform
import sys
import sysconfig

description = {
    "executable": sys.executable,
    "implementation": platform.python_implementation(),
    "major": sys.version_info[0],
    "minor": sys.version_info[1],
    "version": platform.python_version(),
    "banner": sys.version,
    "abi": sysconfig.get_config_var("SOABI") or "",
    "platform": " ".join([sysconfig.get_platform(), *platform.libc_ver()]).strip(),
}
sys.stdout.write("\n" + json.dumps(description) + "\n")
