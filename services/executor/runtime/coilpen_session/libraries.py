"""Has libraries behave as they do in a notebook, without importing any of them."""

from __future__ import annotations

import sys
from typing import Any

from . import cjk_font
from .imports import when_loaded

_INLINE = "module://matplotlib_inline.backend_inline"
_NOTEBOOK_COLUMNS = 20


def adjust(shell: Any) -> None:
    """Call it once the shell is built."""

    def draw_inline(matplotlib: Any) -> None:
        if "matplotlib.pyplot" in sys.modules:
            shell.enable_matplotlib("inline")
        else:
            # MPLBACKEND is left as it is, for child processes have no shell to draw in.
            matplotlib.rcParams["backend"] = _INLINE

    when_loaded("matplotlib", draw_inline)
    when_loaded("matplotlib.font_manager", cjk_font.add)
    when_loaded("pandas", _widen_tables)
    when_loaded("plotly.io._renderers", _send_figures_as_json)
    when_loaded("multiprocessing", _start_by_forking)


def _widen_tables(pandas: Any) -> None:
    # It takes any shell without a ZeroMQ kernel for a terminal, and would fit tables to that.
    pandas.set_option("display.max_columns", _NOTEBOOK_COLUMNS)


def _send_figures_as_json(module: Any) -> None:
    module.renderers.default = "plotly_mimetype"


def _start_by_forking(multiprocessing: Any) -> None:
    # Only a fork has the functions that cells define. This changes the default, and leaves the code free to choose.
    multiprocessing.context._default_context._default_context = multiprocessing.get_context("fork")
