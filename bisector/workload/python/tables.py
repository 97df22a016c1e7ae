"""Drops pasted data from a tree. Its millions of nodes say nothing of what the code does, and each walk visits them."""

import ast
from collections.abc import Iterator

Table = ast.List | ast.Tuple | ast.Set | ast.Dict
CONSTANTS_KEPT = 1000
"""Of each table. They may name the user's files."""


def shorten_tables(tree: ast.Module) -> None:
    """A long table becomes a flat one, of its first constants and all else that it holds."""
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, Table):
            waiting += ast.iter_child_nodes(node)
            continue
        cells = list(_cells(node))
        constants = [cell for cell in cells if isinstance(cell, ast.Constant)]
        code = [cell for cell in cells if not isinstance(cell, ast.Constant)]
        waiting += code
        if len(constants) > CONSTANTS_KEPT:
            kept = [*constants[:CONSTANTS_KEPT], *code]
            if isinstance(node, ast.Dict):
                node.keys, node.values = [None] * len(kept), kept
            else:
                node.elts = kept


def _cells(table: Table) -> Iterator[ast.expr]:
    """Through the tables inside it, and without their signs."""
    waiting: list[ast.expr] = [table]
    while waiting:
        match waiting.pop():
            case ast.Dict(keys=keys, values=values):
                waiting += (cell for pair in zip(keys[::-1], values[::-1], strict=True) for cell in pair[::-1] if cell)
            case ast.List(elts=cells) | ast.Tuple(elts=cells) | ast.Set(elts=cells):
                waiting += reversed(cells)
            case ast.UnaryOp(operand=cell) | cell:
                yield cell
