"""A formula's text as Python's syntax tree, with `backticks` around names that Python lacks."""

import ast
import re

MAX_CHARACTERS = 1000

_QUOTED = re.compile(r"""`[^`]+`|"[^"]*"|'[^']*'""")


class FormulaError(ValueError):
    """Says what is wrong with a formula. Its caller says where that was written."""


class Syntax:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise FormulaError(f"it has over {MAX_CHARACTERS:,} characters. Shorten it.")
        text = re.sub(r"[\t\r\n]", " ", text).strip()
        if "#" in _QUOTED.sub("", text) or "\\" in text:
            raise FormulaError("it cannot hold a comment or a backslash. Remove that.")
        try:
            self._bytes = text.encode()
            self.root = ast.parse(_QUOTED.sub(_masked, text), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise FormulaError(
                f"cannot read {text!r}. Check its brackets, compare with ==, and put a column's "
                "name in backticks unless it is one plain word, as in `body mass` / 2."
            ) from None

    def written(self, node: ast.expr) -> str:
        return self._bytes[node.col_offset : node.end_col_offset].decode()

    def name(self, node: ast.Name) -> str:
        name = self.written(node)
        if "`" in name and not re.fullmatch("`[^`]+`", name):
            raise FormulaError(f"cannot read {name}. Put the whole name in backticks.")
        return name.strip("`")


def _masked(quoted: re.Match[str]) -> str:
    """A name of as many bytes, so that a node's offsets hold in the text as it was written."""
    return "_" * len(quoted[0].encode()) if quoted[0][0] == "`" else quoted[0]
