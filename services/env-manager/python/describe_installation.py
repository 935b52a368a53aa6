"""Print, as one line of JSON, the values of PEP 508's markers and the paths that this interpreter is made of."""

import json
import os
import platform
import sys
import sysconfig

# A build from a checkout ends in "+", which is no version.
version = platform.python_version().rstrip("+")
markers = {
    "implementation_name": sys.implementation.name,
    "implementation_version": version,
    "os_name": os.name,
    "platform_machine": platform.machine(),
    "platform_python_implementation": platform.python_implementation(),
    "platform_release": platform.release(),
    "platform_system": platform.system(),
    "platform_version": platform.version(),
    "python_full_version": version,
    "python_version": ".".join(platform.python_version_tuple()[:2]),
    "sys_platform": sys.platform,
}
# Not a whole prefix, which may be a home folder, and is one of the places for pip's configuration.
paths = [os.path.join(prefix, part) for prefix in (sys.prefix, sys.exec_prefix) for part in ("lib", "lib64", "include")]
paths += [sys.executable, *sys.path, sysconfig.get_path("include")]
print(json.dumps({"markers": markers, "paths": [*paths, *map(os.path.realpath, paths)]}))
