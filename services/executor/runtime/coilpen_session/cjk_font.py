"""Gives matplotlib a font of last resort for Chinese, Japanese and Korean, whatever style is in force."""

from __future__ import annotations

import os
import sys
from copy import copy
from typing import Any

# In the wheel that `layer.txt` names. It has the characters of all three languages.
_FILE = "noto_cjk_sans_jp_regular/NotoSansCJKjp-Regular.otf"
# Code that draws such labels tends to ask for one of these, and matplotlib would complain of each for every label.
_STANDS_IN_FOR = (
    "Arial Unicode MS",
    "IPAexGothic",
    "Malgun Gothic",
    "Microsoft JhengHei",
    "Microsoft YaHei",
    "MS Gothic",
    "NanumGothic",
    "Noto Sans CJK KR",
    "Noto Sans CJK SC",
    "Noto Sans CJK TC",
    "PingFang SC",
    "SimHei",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
)


def add(font_manager: Any) -> None:
    """Adjust the module `matplotlib.font_manager`."""
    path = next(filter(os.path.isfile, (os.path.join(folder, _FILE) for folder in reversed(sys.path))), None)
    if path is None:
        return
    manager = font_manager.fontManager
    known = {entry.name for entry in manager.ttflist}
    manager.addfont(path)
    added = manager.ttflist[-1]
    for name in _STANDS_IN_FOR:
        if name not in known:
            manager.ttflist.append(copy(added))
            vars(manager.ttflist[-1])["name"] = name

    # The public way to a fallback is `font.family`, which every style and theme overwrites.
    find = font_manager.FontManager._find_fonts_by_props

    def find_with_fallback(self: Any, prop: Any, fontext: str = "ttf", *args: Any, **kwargs: Any) -> list[str]:
        found: list[str] = find(self, prop, fontext, *args, **kwargs)
        return [*found, path] if fontext == "ttf" and path not in found else found

    font_manager.FontManager._find_fonts_by_props = find_with_fallback
