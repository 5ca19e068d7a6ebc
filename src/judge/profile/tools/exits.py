"""Has each function of the files on standard input look for signals just before it is left.

Python handles a signal only at a loop's end or a call. Without this, the time of `return x in items` would be given to the
caller. The files are the profile's own copies, and every line keeps its number.
"""

import ast
import sys
from typing import Iterator, List, Tuple

LOOK = "().__len__()"
Insertion = Tuple[int, int, str]


def at_end_of(node: ast.AST, text: str) -> Insertion:
    return getattr(node, "end_lineno"), getattr(node, "end_col_offset"), text


def around(value: "ast.expr | None") -> Iterator[Insertion]:
    if value is not None and not isinstance(value, (ast.Name, ast.Constant)):
        yield value.lineno, value.col_offset, "(("
        yield at_end_of(value, f"), {LOOK})[0]")


def after_last(statements: List[ast.stmt]) -> Iterator[Insertion]:
    for last in statements[-1:]:
        if isinstance(last, (ast.Assign, ast.AugAssign, ast.Delete)):
            yield at_end_of(last, f"; {LOOK}")
        elif isinstance(last, (ast.If, ast.With, ast.Try)):
            yield from after_last(last.body)
            yield from after_last(getattr(last, "orelse", []))


def insertions(node: ast.AST) -> Iterator[Insertion]:
    """In the order in which they must stand where several fall on one place."""
    if isinstance(node, ast.JoinedStr):
        return
    ends = list(around(node.body if isinstance(node, ast.Lambda) else node.value if isinstance(node, (ast.Return, ast.Yield)) else None))
    yield from ends[:1]
    for child in ast.iter_child_nodes(node):
        yield from insertions(child)
    yield from ends[1:]
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        yield from after_last(node.body)


def rewritten(source: bytes) -> bytes:
    lines = source.splitlines(keepends=True)
    for line, column, text in reversed(sorted(insertions(ast.parse(source)), key=lambda each: each[:2])):
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
    return b"".join(lines)


for path in sys.stdin.read().splitlines():
    try:
        with open(path, "rb") as original:
            # Columns count bytes of UTF-8, without a byte order mark.
            result = rewritten(original.read().decode("utf-8-sig").encode())
        compile(result, path, "exec", dont_inherit=True)
    except (OSError, SyntaxError, ValueError, RecursionError):
        continue
    with open(path, "wb") as copy:
        copy.write(result)
