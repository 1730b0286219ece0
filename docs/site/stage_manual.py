"""Copies the README and the manual for Doxygen, with links that work in the site as they do in the repository.

usage: stage_manual.py ROOT STAGE OUTPUT

A source file or a folder that a page links to becomes a page too. Pictures and data go straight to OUTPUT.
"""

import re
import shutil
import sys
from pathlib import Path

from stage_headers import topic_of

README = Path("README.md")
HEADERS = Path("include/cutejit")
COPIED_AS_THEY_ARE = {".json", ".png", ".svg"}
LANGUAGES = {".c": "c", ".cpp": "cpp", ".cu": "cpp", ".hpp": "cpp", ".py": "py"}

FENCED_CODE = r"^ *```[^\n]*\n.*?^ *```$"
INLINE_CODE = r"(?P<code>`[^`]+`)"
FLAG = r"(?P<flag>(?<= )--(?=\w))"
HEADING = r"^(?P<level>#+) (?P<title>[^\n]+)"
LINK = r"(?P<picture>!?)\[(?P<text>(?:`[^`]+`|[^][`])*)\]\((?P<target>[^)\s]+)\)"
MARKUP = re.compile("|".join([FENCED_CODE, INLINE_CODE, FLAG, HEADING, LINK]), re.MULTILINE | re.DOTALL)


def label_of(path: Path, anchor: str = "") -> str:
    """Doxygen's name for a page, or for a heading in it. All pages share one set of names."""
    page = "index" if path == README else re.sub(r"\W", "_", str(path).removesuffix(".md"))
    return f"{page}-{anchor}" if anchor else page


def anchor_of(title: str) -> str:
    """The anchor that GitHub gives a heading, which is what the pages' links name."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


class Manual:
    def __init__(self, root: Path, stage: Path, output: Path) -> None:
        self.root = root.resolve()
        self.stage = stage
        self.output = output
        self.pages = [README, *(path.relative_to(self.root) for path in sorted(self.root.glob("docs/*.md")))]

    def write(self) -> None:
        """Stages the README, all of docs/*.md, and whatever those link to."""
        for page in self.pages:  # The list grows as links are found.
            self.write_page(page)
        chapters = [page for page in self.pages if page.suffix == ".md" and page != README]
        # The pages keep the order of the README's table of them. Those that it lacks come last.
        table = "".join(line for line in self.markdown_of(README).splitlines() if line.startswith("|"))
        chapters.sort(key=lambda page: (f"({page})" not in table, table.find(f"({page})")))
        files = sorted(page for page in self.pages if page.suffix != ".md")
        (self.stage / "manual.dox").write_text(
            contents("manual Manual", chapters) + contents("files Examples and other files", files)
        )

    def write_page(self, page: Path) -> None:
        staged = self.stage / (page if page.suffix == ".md" else f"docs/{label_of(page)}.md")
        staged.parent.mkdir(parents=True, exist_ok=True)
        staged.write_text(MARKUP.sub(lambda found: self.translated(found, page), self.markdown_of(page)))

    def markdown_of(self, page: Path) -> str:
        source = self.root / page
        if source.is_dir():
            names = sorted(path.name for path in source.iterdir() if not path.name.startswith((".", "__")))
            return f"# {page}\n\n" + "".join(f"- [{name}]({page.name}/{name})\n" for name in names)
        if page.suffix == ".md":
            return source.read_text()
        return f"# {page}\n\n```{LANGUAGES.get(page.suffix, 'txt')}\n{source.read_text()}```\n"

    def translated(self, found: re.Match[str], page: Path) -> str:
        if found["code"]:  # Doxygen drops a percent sign in front of a word.
            return re.sub(r"%(?=[A-Za-z_])", "%%", found[0])
        if found["flag"]:  # It would become a dash.
            return r"\--"
        if found["title"]:
            anchor = "" if found["level"] == "#" else anchor_of(found["title"])
            if page == README:  # Labels would put its headings at the top of the navigation, beside the manual.
                return f"@anchor {label_of(page, anchor)}\n\n{found[0]}" if anchor else found[0]
            return f"{found[0]} {{#{label_of(page, anchor)}}}"
        if found["target"] and not re.match(r"[a-z]+:", found["target"]):
            return self.link(found, page)
        return found[0]

    def link(self, found: re.Match[str], page: Path) -> str:
        name, _, anchor = found["target"].partition("#")
        source = (self.root / page.parent / name).resolve() if name else self.root / page
        if not source.exists() or not source.is_relative_to(self.root):
            sys.exit(f"{page}: {found['target']} is not in the repository")
        target = source.relative_to(self.root)
        if target.suffix in COPIED_AS_THEY_ARE:
            (self.output / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, self.output / target)
            if found["picture"]:
                return f'<img src="{target}" alt="{" ".join(found["text"].split())}"/>'
            return f'<a href="{target}">{found["text"]}</a>'
        if target.is_relative_to(HEADERS):
            return f"[{found['text']}](@ref {topic_of(target.relative_to(HEADERS))})"
        if target not in self.pages:
            self.pages.append(target)
        return f"[{found['text']}](@ref {label_of(target, anchor)})"


def contents(heading: str, pages: list[Path]) -> str:
    return f"/// @page {heading}\n" + "".join(f"/// - @subpage {label_of(page)}\n" for page in pages) + "\n"


if __name__ == "__main__":
    Manual(*map(Path, sys.argv[1:])).write()
