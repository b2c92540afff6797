"""JMESPath with one shortcut, for the filter that picks a tag from a gateway's list."""

from typing import Any

from jmespath.visitor import TreeInterpreter


class Interpreter(TreeInterpreter):
    def visit_filter_projection(self, node: Any, value: object) -> Any:
        """Each signal's `[?id=='NAME']` passes over every tag, which the library does slowly."""
        source, projection, condition = node["children"]
        match condition:
            case {
                "type": "comparator",
                "value": "eq",
                "children": [
                    {"type": "field", "value": key},
                    {"type": "literal", "value": str(text)},
                ],
            } if isinstance(items := self.visit(source, value), list):
                found = [each for each in items if isinstance(each, dict) and each.get(key) == text]
                results = [self.visit(projection, each) for each in found]
                return [each for each in results if each is not None]
        return super().visit_filter_projection(node, value)


INTERPRETER = Interpreter()
