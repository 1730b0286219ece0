"""Copies the public headers for Doxygen, each as a topic of the reference, and without what is not API.

usage: stage_headers.py ROOT STAGE

Lines keep their numbers, so a warning names the right line of the real header.
"""

import re
import sys
from pathlib import Path

# Internal types that only convert their argument, and what a user passes for each.
SHOWN_AS = {
    "AnyOperand": "auto",
    "Label": "std::integral auto",
    "Message": "std::string",
    "Operand": "Scalar auto",
    "Passed": "ArgumentFor",
    "PinnedIndex": "std::size_t",
    "TracedFor": "Value",
    "ValueFor": "Value",
}

INTERNAL_NAMESPACE = r"^namespace (?:cutejit::)?detail \{"
CLUTTER = [
    # Overloads that only explain a mistake.
    r"(?:template <[^>]*>\s*(?:requires.*\s*)?)?__attribute__\(\(\s*unavailable\((?:\s*\"[^\"]*\")+\)\)\)[^;]*;",
    # Parameters that no caller passes.
    r"(?:,\s*)?(?:const Where&|Where) \w+ = (?:Where::current\(\)|\{\})(?=[,)])",
    r"(?:,\s*)?const detail::Statement& \w+ = \{\}",
    # Forward declarations, which would list a class under the wrong header.
    r"^(?:template <.*>\n)?(?:class|struct) \w+;",
    # Specialisations for other libraries.
    r"^(?:///.*\n)*template <[^;{]*struct (?:std|fmt)::(?s:.*?)\};",
    # Internal base classes, friends other than operators, and what only derived classes see.
    r"^ +friend (?!bool operator)[^;]*;",
    r" : (?:public )?detail::[^{;]*(?= \{)",
    r"^ protected:\n(?:(?:  .*)?\n)*(?=\};)",
    # What tells a reader nothing.
    r"\[\[nodiscard\]\] ",
    r"^inline ",
    r"^ +~\w+\(\) = default;",
]
INTERNAL_CONSTRUCTOR = r"^ +(?:explicit )?[A-Z]\w*\([^)]*unspecified[^;]*? \{\}$"


def topic_of(path: Path) -> str:
    """Doxygen's name for the topic of a header or a folder, whose path is relative to include/cutejit."""
    return "_".join(["ref", *path.parts]).replace(".", "_")


def end_of_brackets(text: str, start: int, pair: str) -> int:
    """The position just after the bracket that closes the one at `start`."""
    depth = 0
    for position in range(start, len(text)):
        depth += (text[position] == pair[0]) - (text[position] == pair[1])
        if depth == 0:
            return position + 1
    raise ValueError(f"no {pair[1]} closes {text[start : start + 80]!r}")


def line_breaks(text: str) -> str:
    return "\n" * text.count("\n")


def without(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: line_breaks(found[0]), text, flags=re.MULTILINE)


def without_internal_namespaces(text: str) -> str:
    while found := re.search(INTERNAL_NAMESPACE, text, re.MULTILINE):
        end = end_of_brackets(text, found.end() - 1, "{}")
        text = text[: found.start()] + line_breaks(text[found.start() : end]) + text[end:]
    return text


def without_internal_names(text: str, concepts: set[str]) -> str:
    """Shows an internal type as `unspecified`. A concept or a function keeps its name, which says what it asks."""
    while found := re.search(r"(?:cutejit::)?detail::(\w+)", text):
        name, end = found[1], found.end()
        if name in SHOWN_AS or name in concepts or name[0].islower():
            shown = SHOWN_AS.get(name, name)
        else:
            end = end_of_brackets(text, end, "<>") if text[end] == "<" else end
            shown = "unspecified" + line_breaks(text[found.start() : end])
        text = text[: found.start()] + shown + text[end:]
    return text


def public_part(text: str, concepts: set[str]) -> str:
    text = without_internal_namespaces(text)
    for pattern in CLUTTER:
        text = without(pattern, text)
    # Doxygen would merge specialisations that differ only in their concept, so each is named after that.
    text = re.sub(r"^(template <(\w+) T>\nclass \w+)<T>", r"\1<\2 T>", text, flags=re.MULTILINE)
    # It would also join a comment at the end of a line with one that starts the next line.
    text = re.sub(r"///< (.*)", r"/**< @brief \1 */", text)
    return without(INTERNAL_CONSTRUCTOR, without_internal_names(text, concepts))


def as_topic(text: str, header: Path) -> str:
    """Makes the header's opening comment describe a topic, and puts all that the header declares into that topic."""
    opening = re.match(r"(?://.*\n)+", text)
    if not opening:
        sys.exit(f"include/cutejit/{header} does not open with a comment that says what it is for")
    topic = topic_of(header)
    enter, leave = f"/** @addtogroup {topic} */ /** @{{ */", "/** @} */"
    body, namespaces = re.subn(r"^namespace .*\{$", rf"\g<0> {enter}", text[opening.end() :], flags=re.MULTILINE)
    body = re.sub(r"^\}  // namespace cutejit.*", f"{leave} }}", body, flags=re.MULTILINE)
    if namespaces == 0:  # It may define macros.
        body = enter + body + leave
    description = re.sub(r"^//", "///", opening[0], flags=re.MULTILINE)
    return (
        f"{line_breaks(opening[0])}{body}\n"
        f"/// @defgroup {topic} {header.name}\n/// @ingroup {topic_of(header.parent)}\n"
        f"/// @brief {description.removeprefix('/// ')}///\n/// `#include <cutejit/{header}>`\n"
    )


def main(root: Path, stage: Path) -> None:
    folder = Path("include/cutejit")
    sources = {path.relative_to(root / folder): path.read_text() for path in sorted((root / folder).rglob("*.hpp"))}
    concepts = {name for text in sources.values() for name in re.findall(r"^concept (\w+)", text, re.MULTILINE)}
    topics = re.findall(r"@defgroup (\w+)", Path(__file__).with_name("topics.dox").read_text())
    for header, source in sources.items():
        text = public_part(source, concepts)
        if re.search(INTERNAL_NAMESPACE, source, re.MULTILINE) and "///" not in text:
            continue  # Nothing in it is public.
        if topic_of(header.parent) not in topics:
            sys.exit(f"docs/site/topics.dox has no topic {topic_of(header.parent)} for {folder / header}")
        staged = stage / folder / header
        staged.parent.mkdir(parents=True, exist_ok=True)
        staged.write_text(as_topic(text, header))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
