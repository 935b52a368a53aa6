"""Starts a zygote. Run by path, with the arguments of `zygote.main`."""

import os
import sys

sys.path.append(os.path.dirname(os.path.dirname(__file__)))

from coilpen_runtime import zygote

zygote.main(site_packages=sys.argv[1], caches=sys.argv[2], layer=sys.argv[3], modules=sys.argv[4:])
