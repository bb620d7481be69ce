"""Reading one YAML file as people write it, or saying in one line what is wrong with it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, nodes, tokens
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import ScannerError

from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized

MAX_BYTES = 100_000
MAX_DEPTH = 30
MAX_VALUES = 50_000
"""With every alias written out."""

OPENING = (
    tokens.FlowMappingStartToken,
    tokens.FlowSequenceStartToken,
    tokens.BlockMappingStartToken,
    tokens.BlockSequenceStartToken,
)
CLOSING = (tokens.FlowMappingEndToken, tokens.FlowSequenceEndToken, tokens.BlockEndToken)
NUMBER = re.compile(r"[-+]?\d[\d.]*([eE][-+]?\d+)?")


class Blank:
    """The value of a key with nothing after it but comments, which YAML would take for null."""

    def __repr__(self) -> str:
        return "(blank)"


class _Constructor(SafeConstructor):
    """Tells a null that was written from one that was left blank."""


_Constructor.add_constructor(
    "tag:yaml.org,2002:null", lambda _, node: None if node.value else Blank()
)


class _LineError(Exception):
    """A cause, and the mark of where it lies."""


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping that a file holds. A key that is given no value holds a `Blank`."""
    refuse_oversized(path, MAX_BYTES, "YAML file")
    content = path.read_bytes()
    for number, text in enumerate(content.splitlines(), start=1):
        # Pasted from a web page, it looks like a space, and YAML takes it for a letter.
        if "\N{NO-BREAK SPACE}".encode() in text.partition(b"#")[0]:
            raise UnderstudyError(f"{path}, line {number}: a no-break space; type a plain one")
    try:
        _refuse_decimal_commas(_scan(content))
        _refuse_bombs(_parser().compose(content))
        document = _parser().load(content)
    except _LineError as error:
        cause, mark = error.args
        raise UnderstudyError(f"{path}, line {mark.line + 1}: {cause}") from None
    except MarkedYAMLError as error:
        # The scanner notices a missing colon or quote only on a later line.
        began = error.context_mark if isinstance(error, ScannerError) else None
        line = (began or error.problem_mark or error.context_mark).line + 1
        raise UnderstudyError(f"{path}, line {line}: {_cause(error)}") from None
    except ReaderError:
        raise UnderstudyError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        # Its constructors let these out, for a date such as 2024-13-01 or a list used as a key.
        raise UnderstudyError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise UnderstudyError(f"{path}: expected lines of `key: value`")
    return document


def _parser() -> YAML:
    parser = YAML(typ="safe", pure=True)
    parser.Constructor = _Constructor
    return parser


def _scan(content: bytes) -> list[Any]:
    found, depth = [], 0
    for token in _parser().scan(content):
        depth += isinstance(token, OPENING) - isinstance(token, CLOSING)
        if depth > MAX_DEPTH:
            raise _LineError(f"nested past the limit of {MAX_DEPTH} levels", token.start_mark)
        found.append(token)
    return found


def _refuse_decimal_commas(scanned: list[Any]) -> None:
    """Between brackets, YAML reads 0,15 as two numbers. Only 0,0,1 and 0.4,1.1 surely are."""
    runs: list[list[Any]] = []
    for before, token in zip(scanned, scanned[1:]):
        if isinstance(token, tokens.ScalarToken) and token.plain and NUMBER.fullmatch(token.value):
            after_comma = isinstance(before, tokens.FlowEntryToken)
            if after_comma and runs and runs[-1][-1].end_mark.index + 1 == token.start_mark.index:
                runs[-1].append(token)
            else:
                runs.append([token])
    for run in runs:
        written = ",".join(token.value for token in run)
        if re.fullmatch(r"[-+]?\d+,\d[^,.]*", written):
            one, two = written.replace(",", "."), written.replace(",", ", ")
            cause = f"{written} is ambiguous; write {one} for one number, or {two} for two"
            raise _LineError(cause, run[0].start_mark)


def _refuse_bombs(root: Any) -> None:
    waiting, count = [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, nodes.CollectionNode):
            pairs = isinstance(node, nodes.MappingNode)
            children = [each for pair in node.value for each in pair] if pairs else node.value
            count += len(children)
            if count > MAX_VALUES or depth > MAX_DEPTH:
                limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
                raise _LineError(f"its aliases expand past the limit of {limits}", node.start_mark)
            waiting += [(child, depth + 1) for child in children]


def _cause(error: MarkedYAMLError) -> str:
    problem = " ".join(str(error.problem).split())
    if isinstance(error, DuplicateKeyError):
        key = problem.replace("found duplicate key ", "").partition(" with value ")[0]
        return f"the key {key} is given twice"
    if "'\\t'" in problem:
        return "YAML allows no tab here; use spaces"
    return f"not valid YAML: {problem}"
