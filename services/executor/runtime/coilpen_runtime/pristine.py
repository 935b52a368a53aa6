"""The built-in names as they were before any code ran.

A function looks built-in names up in its module's `__builtins__`. Modules that work after the code has run set that to
this copy, so that code which patches `builtins` cannot break its own report. Putting the originals back instead would
cost every run the page faults of touching them all.
"""

import builtins
from typing import Any

# Any, because type checkers take `__builtins__` for a module. The interpreter accepts a dict as well.
BUILTINS: Any = dict(vars(builtins))
