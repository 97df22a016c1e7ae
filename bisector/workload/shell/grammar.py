"""Shell text as a tree, by tree-sitter-bash.

That grammar misreads some text that every shell runs. So it gets a copy in which those places are spelt another way.
The copy has one byte for each character, so a node's offsets are those of the text itself.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

BASH = Language(tree_sitter_bash.language())
NO_ARGUMENT = r"""(?:(?<![\w'"] )|(?<=\bdo |\bif )|(?<=\bthen |\belse |\belif )|(?<=\bwhile |\buntil ))"""
"""The next word follows no other, unless that is a keyword."""
RESPELLINGS = (
    # Outside ASCII, a character would take several bytes.
    (r"[^\t\n -~]", "_"),
    # It joins a line that begins with an escape to the line before, and drops an escaped space.
    (r"""\\[^\n'"]""", "_"),
    # It takes `time` for a program, and a loop after it for its arguments.
    (rf"{NO_ARGUMENT}\btime(?: +-p)?(?= +(?:\(|(?:!|\{{|for|while|until|if|case)\s))", " "),
    # It does the same with a group or a loop after `!`.
    (r"(?<![^\s;&|(`])!(?= +(?:!|\{|for|while|until|if|case)\s)", " "),
    # It drops a lone `-` before a new line or `2>`.
    (r"(?<= )-(?=\s*\n| +\d+[<>])", "_"),
    # It makes one command of `a` `b`.
    (r"(?<=`) +(?=`)", "_"),
    # It takes two subshells for arithmetic. The `)` that is left over does no harm.
    (r"(?<!\$)\((?=\([a-z])(?!.*\)\))", " "),
    # It does not know `<>`.
    (r"(?<=<)>", " "),
)
"""Patterns, and the character that fills each. Inside quotes they do no harm, since words are read from the text."""
LOOP_OVER_ARGUMENTS = re.compile(r"\b(for +\w+) (?= *do\b)")
"""It wants a `;` before that `do`."""
DELIMITER = re.compile(r"""(?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()])*""")
QUOTE = re.compile(r"""['"\\]""")
NEW_LINE = re.compile(r"(?<!\\)\n")
OF_A_CASE = re.compile(r"""^(?:[\w\t *?.|-]|'[^'\n]*'|"[^"\n]*")+\)|;;""", re.MULTILINE)
"""A pattern, or the end of its commands. Without the `case` above it, a pattern would be taken for a program."""


@dataclass(frozen=True)
class Document:
    text: str
    substitutions: Node | None
    """The tree of its text as one string. None if its delimiter is quoted, so that the shell expands nothing."""


@dataclass(frozen=True)
class Tree:
    roots: list[Node]
    """One for each piece of the text. There are several where the grammar lost its way."""
    documents: dict[int, Document]
    """By the offset of their `<<`, which the tree has as a `<`."""

    @property
    def is_certain(self) -> bool:
        return len(self.roots) == 1 and not self.roots[0].has_error


@lru_cache(maxsize=4)  # reading one script asks for its commands many times
def parse(text: str) -> Tree:
    """Mends one misreading in the copy at a time, until none is left."""
    tree = Tree([], {})
    earlier, copy = None, _respelt(text)
    while copy != earlier:
        earlier, root = copy, _root(copy)
        nodes = list(nodes_in(root))
        if operator := next(filter(_opens_a_document, nodes), None):
            copy, tree.documents[operator.start_byte] = _without_document(text, copy, operator)
        elif end := next(filter(None, (_missed_end(node, copy) for node in nodes)), None):
            copy = f"{copy[:end]};{copy[end + 1 :]}"
        elif error := next(filter(_is_lost, nodes), None):
            before, line, copy = _split_at(error, copy)
            tree.roots.extend([_root(before), _root(line)])
    tree.roots.append(root)
    return tree


def nodes_in(*roots: Node) -> Iterator[Node]:
    """In the order of the text. Not by recursion, since each `&&` adds a level."""
    waiting = list(reversed(roots))
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.children)


def _root(copy: str) -> Node:
    return Parser(BASH).parse(copy.encode()).root_node


def _respelt(text: str) -> str:
    for pattern, filler in RESPELLINGS:
        text = re.sub(pattern, partial(_as_long_as, filler), text)
    return LOOP_OVER_ARGUMENTS.sub(r"\1;", text)


def _as_long_as(filler: str, found: re.Match[str]) -> str:
    return filler * len(found[0])


def _blanked(text: str, start: int, end: int) -> str:
    return text[:start] + " " * (end - start) + text[end:]


def _end_of_line(copy: str, start: int) -> int:
    found = NEW_LINE.search(copy, start + 1)
    return found.start() if found else len(copy)


def _missed_end(node: Node, copy: str) -> int | None:
    """Where a command ends, if the grammar has read on into the next line. It does so after `A=1 B=2`."""
    if node.type not in ("command", "file_redirect", "variable_assignments"):
        return None
    for before, after in pairwise(part for part in node.children if part.type != "comment"):
        if NEW_LINE.search(copy, before.end_byte, after.start_byte) and copy[before.end_byte].isspace():
            return before.end_byte
    return None


def _is_lost(node: Node) -> bool:
    """An error within one command spoils little. After a wider one, it is better to begin anew in the next line."""
    text = node.text or b""
    return node.is_error and (b"\n" in text.strip() or text in (b";", b"&&", b"||"))


def _split_at(error: Node, copy: str) -> tuple[str, str, str]:
    """What was understood, the line that was not, and the rest. Each keeps its offsets."""
    start = next((node for node in error.children if not _is_whole(node)), error).start_byte
    end = _end_of_line(copy, start)
    rest = OF_A_CASE.sub(partial(_as_long_as, " "), _blanked(copy, 0, start))
    return copy[:start], rest[:end], _blanked(rest, start, end)


def _is_whole(node: Node) -> bool:
    is_a_statement = node.type.endswith(("command", "statement", "assignment", "definition", "list", "pipeline"))
    return (is_a_statement or node.type in ("comment", ";")) and not node.has_error


def _opens_a_document(node: Node) -> bool:
    is_operator = node.type in ("<<", "<<-") and node.text == node.type.encode()
    return is_operator and node.next_sibling is not None and node.next_sibling.type == "heredoc_start"


def _without_document(text: str, copy: str, operator: Node) -> tuple[str, Document]:
    """The grammar finds where a here-document begins, but stumbles over much that may follow, as in `<<EOF &`."""
    assert operator.next_sibling
    delimiter = DELIMITER.match(text, operator.next_sibling.start_byte)
    assert delimiter
    start = _end_of_line(copy, delimiter.end() - 1)
    indent = r"\t*" if operator.type == "<<-" else ""
    last_line = re.compile(rf"\n{indent}{re.escape(QUOTE.sub('', delimiter[0]))}(?![^\n)])|\Z")
    end, after = next(last_line.finditer(text, start)).span()

    body = re.sub(rf"\n{indent}", "\n", text[start:end])[1:] + "\n"
    as_a_string = " " * start + '"' + copy[start + 1 : end].replace('"', "'") + '\n"'
    document = Document(body, None if QUOTE.search(delimiter[0]) else _root(as_a_string))
    copy = _blanked(copy, operator.start_byte + 1, operator.end_byte)
    return _blanked(copy, start, after), document
