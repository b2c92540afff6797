"""JMESPath, which is imported only where a config uses it. It caches what it has compiled."""

from typing import Any


def check_path(expression: str) -> str:
    import jmespath

    try:
        jmespath.compile(expression)
    except ValueError as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise ValueError(f"{expression!r} is not a JMESPath expression: {cause}") from None
    return expression


def find(expression: str, document: object) -> Any:
    """Raises ValueError where the document does not suit it, as text does not suit `abs`."""
    import jmespath

    from sinterwatch.tables.json_search import INTERPRETER

    try:
        return INTERPRETER.visit(jmespath.compile(expression).parsed, document)
    except (TypeError, OverflowError) as error:
        raise ValueError(str(error)) from None
