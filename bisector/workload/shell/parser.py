"""Finds the commands in shell text, well enough to tell what they run. The shell itself runs the text."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise, zip_longest

from tree_sitter import Node

from bisector.workload.shell.command import Command
from bisector.workload.shell.grammar import Tree, nodes_in, parse

COMMANDS = ("command", "declaration_command", "unset_command", "test_command", "variable_assignments")
LISTS_OF_WORDS = ("for_statement", "array")
"""They run nothing, but may name the user's files, or hold a secret."""
REDIRECTIONS = ("file_redirect", "herestring_redirect")
NO_WORDS = (*REDIRECTIONS, "comment", "subshell", "do_group", ";", "\n")
KEYWORDS = ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}")
"""After text that it cannot parse, the grammar takes them for programs."""
EXPANDS = re.compile(rb"[$`*?~()[\]{}]")
ESCAPE = re.compile(r"\\(?:\n|(.))")
ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
CONTINUATION = "\\\n"


def commands_in(text: str) -> list[Command]:
    """In the order in which they begin. Those in a substitution, a loop or a function are among them."""
    tree = parse(text)
    nodes = list(nodes_in(*tree.roots))
    for document in tree.documents.values():
        if document.substitutions:
            nodes += (node for node in nodes_in(document.substitutions) if _is_substituted(node))
    in_sequence = set(_in_sequence(tree.roots[0])) if tree.is_certain else set()
    commands = (_command(node, tree, text, node in in_sequence) for node in nodes if _is_a_command(node))
    return sorted(filter(None, commands), key=lambda command: command.start)


def functions_in(text: str) -> set[str]:
    """The names of those that it defines."""
    definitions = (node for node in nodes_in(*parse(text).roots) if node.type == "function_definition")
    return {_value(name, text) for node in definitions for name in node.children_by_field_name("name")}


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def _is_substituted(node: Node) -> bool:
    return any(outer.type == "command_substitution" for outer in _ancestors(node))


def _is_a_command(node: Node) -> bool:
    if node.type == "variable_assignment":
        return next(_ancestors(node)).type not in COMMANDS
    is_arithmetic = node.type == "compound_statement" and node.children[0].type == "(("
    return is_arithmetic or node.type in (*COMMANDS, *LISTS_OF_WORDS)


def _command(node: Node, tree: Tree, text: str, is_in_sequence: bool) -> Command | None:
    own = list(dropwhile(lambda part: text[part.start_byte : part.end_byte] in KEYWORDS, _parts(node)))
    if not own:
        return None
    redirections = _redirections(node)
    # In `demo > log --check`, the grammar gives `--check` to the redirection.
    further = [part for redirection in redirections for part in redirection.children_by_field_name("destination")[1:]]
    words = _words(sorted([*own, *further], key=lambda part: part.start_byte), text)
    start, end = own[0].start_byte, own[-1].end_byte
    return Command(
        line=text.count("\n", 0, start) + 1,
        start=start,
        end=end,
        words=["".join(_value(part, text) for part in word) for word in words],
        spans=[range(word[0].start_byte, word[-1].end_byte) for word in words],
        document=_document(redirections, tree, text),
        is_plain=is_in_sequence and not redirections and not _expands(node),
    )


def _parts(node: Node) -> Iterator[Node]:
    if node.type == "variable_assignment":
        yield node
        return
    for child in node.children:
        if child.type.endswith("_expression") and node.type != "command":  # of a test
            yield from _parts(child)
        elif child.type not in NO_WORDS and child.end_byte > child.start_byte:
            yield child


def _words(parts: list[Node], text: str) -> list[list[Node]]:
    """Parts with no space between them are one word, but for the brackets of an array."""
    words = [parts[:1]]
    for before, part in pairwise(parts):
        gap = text[before.end_byte : part.start_byte].replace(CONTINUATION, "")
        if gap or before.type == "(" or part.type == ")":
            words.append([])
        words[-1].append(part)
    return words


def _value(node: Node, text: str) -> str:
    typed = text[node.start_byte : node.end_byte]
    match node.type:
        case "concatenation" | "command_name" | "variable_assignment":
            return "".join(_value(child, text) for child in node.children)
        case "raw_string":
            return typed[1:-1]
        case "string":
            return ESCAPE_IN_QUOTES.sub(r"\1", typed[1:-1])
        case "word" | "number":
            return ESCAPE.sub(r"\1", typed)
    return typed


def _redirections(command: Node) -> list[Node]:
    """In `a | b > log`, the grammar redirects the pipeline, and the shell only its last command."""
    found = command.children
    for outer in _ancestors(command):
        if outer.type == "redirected_statement":
            found = [*found, *outer.children]
        if outer.type not in ("list", "pipeline", "negated_command") or outer.end_byte != command.end_byte:
            break
    return [node for node in found if node.type in REDIRECTIONS]


def _document(redirections: list[Node], tree: Tree, text: str) -> str:
    """The shell gives it only the last."""
    for redirection in reversed(redirections):
        if redirection.type == "herestring_redirect":
            return _value(redirection.children[-1], text) + "\n"
        for operator in redirection.children:
            if operator.start_byte in tree.documents:
                return tree.documents[operator.start_byte].text
    return ""


def _expands(command: Node) -> bool:
    leaves = (node for node in nodes_in(command) if not node.children)
    unquoted = (leaf for leaf in leaves if leaf.type not in ("raw_string", "string_content"))
    return any(leaf.type == "+=" or EXPANDS.search(leaf.text or b"") for leaf in unquoted)


def _in_sequence(root: Node) -> Iterator[Node]:
    """The statements that only `;`, `&&` or a new line joins to the rest."""
    waiting = [root]
    while waiting:
        children = waiting.pop().children
        if any(child.type == "||" for child in children):
            continue
        for child, following in zip_longest(children, children[1:]):
            if following and following.type == "&":
                continue
            if child.type == "list":
                waiting.append(child)
            elif child.type not in LISTS_OF_WORDS:
                yield child
