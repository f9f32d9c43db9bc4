"""A hook for MkDocs: a file outside docs/ that the manual links to becomes a page of the site, under files/.

A link to a file that does not exist is left as it is, for MkDocs to report.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
LINK_TARGET = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")  # without its anchor
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n"


def on_files(files, config):
    sources = [DOCS / page.src_uri for page in files.documentation_pages()]
    for source in sources:  # grows as it goes
        text = markdown_of(source)
        if source.is_dir() or source.suffix == ".md":
            sources += [path for path in linked_files(text, source) if path not in sources]
            text = with_site_links(text, source)
        if source.is_relative_to(DOCS):
            files.get_file_from_path(place_of(source)).content_string = text
        else:
            page = File.generated(config, place_of(source), content=text, inclusion=InclusionLevel.NOT_IN_NAV)
            files.append(page)


def markdown_of(path):
    """A folder is shown as a list of its files, and any file but Markdown as a block of code."""
    if path.suffix == ".md":
        return path.read_text("utf-8")
    heading = f"{NOT_SEARCHED}# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if not each.name.startswith((".", "__pycache__")))
        return heading + "".join(f"- [{name}]({path.name}/{name})\n" for name in names)
    code = path.read_text("utf-8", errors="replace")
    return f"{heading}``````{path.suffix.lstrip('.')}\n{code}\n``````\n"


def linked_files(text, source):
    """Those outside docs/, each once."""
    paths = dict.fromkeys(find(target, source) for target in LINK_TARGET.findall(text))
    return [path for path in paths if path and not path.is_relative_to(DOCS)]


def with_site_links(text, source):
    def site_link(target):
        path = find(target[0], source)
        return (
            posixpath.relpath(place_of(path), posixpath.dirname(place_of(source)) or ".")
            if path
            else target[0]
        )

    return LINK_TARGET.sub(site_link, text)


def find(target, source):
    """The file of the project that a link in `source` leads to, if there is one."""
    path = (source.parent / target).resolve()
    return path if path.exists() and path.is_relative_to(ROOT) else None


def place_of(path):
    """Where a file of the project is in the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = path.relative_to(ROOT).as_posix().lstrip(".")  # web servers often hide such as .github
    return f"files/{name.removesuffix('.md')}.md"
