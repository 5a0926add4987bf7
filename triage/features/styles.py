"""Takes out of a parsed page what its elements' own styles hide."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

ZERO = re.compile(r"0*\.?0+(?![\d.])")
# A size that does not depend on the parent's.
OWN_SIZE = re.compile(
    r"0*\.?0*[1-9][\d.]*(px|pt|pc|cm|mm|in|rem|vw|vh)|[x-]*(small|large)\b|medium"
)
DISPLAYS = ("block", "inline", "flex", "grid", "table", "list-item", "contents")


def _declared(node: "LexborNode") -> dict[str, str]:
    """The last value of each property, or the last important one."""
    style = re.sub(r"/\*[^*]*\*/", "", node.attrs.get("style") or "").lower()
    pairs = [part.partition(":")[::2] for part in style.split(";")]
    pairs.sort(key=lambda pair: "!important" in pair[1])
    return {name.strip().removesuffix("-size"): value.strip() for name, value in pairs}


def _is_gone(node: "LexborNode", style: dict[str, str]) -> bool:
    display = style.get("display", "")
    is_hidden = "hidden" in node.attrs and not display.startswith(DISPLAYS)
    return is_hidden or display.startswith("none") or bool(ZERO.match(style.get("opacity", "")))


def _shown_again(node: "LexborNode", *, is_tiny: bool, is_invisible: bool) -> str:
    """The text of the elements within it that undo what it passes on to them."""
    parts, stack = [], [(node, is_tiny, is_invisible)]
    while stack:
        inner, is_tiny, is_invisible = stack.pop()
        style = _declared(inner)
        is_tiny = is_tiny and not OWN_SIZE.search(style.get("font", "").partition("/")[0])
        is_invisible = is_invisible and not style.get("visibility", "").startswith("visible")
        if is_tiny or is_invisible:
            children = [child for child in inner.iter() if child.is_element_node]
            stack += [(child, is_tiny, is_invisible) for child in reversed(children)]
        else:
            parts.append(inner.text_lexbor())
    return " ".join(parts)


def remove_hidden(tree: "LexborHTMLParser", removed: list[str] | None = None) -> None:
    """The texts go to `removed`, the last first."""
    for node in reversed(tree.css("body [hidden], body [style]")):
        style = _declared(node)
        is_tiny = bool(ZERO.match(style.get("font", "")))
        is_invisible = style.get("visibility", "").startswith("hidden")
        if not (is_gone := _is_gone(node, style)) and not is_tiny and not is_invisible:
            continue
        if removed is not None:
            removed.append(node.text_lexbor())
        if is_gone:
            node.decompose()
        else:
            node.replace_with(_shown_again(node, is_tiny=is_tiny, is_invisible=is_invisible))
