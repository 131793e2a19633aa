"""Build the course as a book that reads offline: python tools/build_book.py [--live] FOLDER

The lessons go in with their saved outputs, so nothing is run. Each module gets a page, since the
lessons link to them. A broken link fails the build. With --live, each lesson also has a button
that runs it in the browser, which takes a web server.
"""

import argparse
import json
import posixpath
import re
import shutil
import sys
import tempfile
from pathlib import Path

import front_page
from sphinx.cmd.build import build_main

ROOT = Path(__file__).resolve().parents[1]
MARKER = ".buildinfo"  # which Sphinx leaves in each site
PARTS = {
    "Lessons": ["notebooks/*"],
    "Assignments": ["exercises/*"],
    "Reference": ["docs/*", "CHANGELOG", "pgsim/index"],
}
CONFIGURATION = """
project = html_title = "pgsim"
extensions = ["myst_nb"]
nb_execution_mode = "off"
myst_heading_anchors = 3
myst_enable_extensions = ["html_image"]
suppress_warnings = ["myst.header", "misc.highlighting_failure"]  # at psql's own commands
html_theme = "furo"
html_show_copyright = html_show_sphinx = html_copy_source = False
html_static_path, html_css_files = ["static"], ["book.css"]
"""
STILL = (
    "```{note}\nOn this page the pictures stand still. To move the sliders and run the cells, "
    "[install the course](../docs/installing.md).\n```"
)
LIVE = "live"  # the folder of a site that has JupyterLite in it
FIRST_LESSON = "notebooks/00-start-here"


def button(address: str, label: str, remark: str) -> str:
    link = f'<a class="button" href="{address}">{label}</a>'
    return f'<p class="start">{link}<span>{remark}</span></p>'


def live_address(notebook: str) -> str:
    return f"{LIVE}/lab/index.html?path={notebook}"


def relinked(text: str, folder: str) -> str:
    """Links to a module or a package go to its page, and those to the README to the front page."""

    def link(found: re.Match[str]) -> str:
        target = ROOT / folder / found[1]
        if target.suffix == ".py":
            return f"]({found[1]}.md"
        if target.name == "README.md":
            return f"]({posixpath.join(posixpath.dirname(found[1]), 'index.md')}"
        if target.is_dir() and (target / "__init__.py").exists():
            return f"]({found[1]}/index.md"
        return found[0]

    text = re.sub(r'<a id=".*"></a>\n', "", text)  # for JupyterLab: here the heading has that id
    return re.sub(r"\]\((?!https?:)([^)#]+)", link, text)


def notebook_page(path: Path, live: bool) -> str:
    notebook = json.loads(path.read_text(encoding="utf-8"))
    prose = [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]
    for cell in prose:
        cell["source"] = relinked("".join(cell["source"]), path.parent.name)
    title, _, rest = prose[0]["source"].partition("\n")
    kind = "lesson" if path.parent.name == "notebooks" else "assignment"
    run = button(
        "../" + live_address(path.relative_to(ROOT).as_posix()),
        f"Run this {kind}",
        "It runs in your browser, with nothing to install. On this page, the cells stand still.",
    )
    prose[0]["source"] = f"{title}\n\n{run if live else STILL}\n{rest}"
    for cell in notebook["cells"]:
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "image/png" in data:
                alternative = " ".join("".join(data["text/plain"]).split())
                cell["metadata"]["mystnb"] = {"image": {"alt": alternative}}
    notebook["metadata"]["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    return json.dumps(notebook)


def source_pages() -> dict[str, str]:
    """Only the first is in the sidebar. All 400 there would make every page large and slow."""
    pages, unlisted = {}, "---\norphan: true\nnosearch: true\n---\n"
    for path in sorted((ROOT / "pgsim").rglob("*.py")):
        name = path.relative_to(ROOT).as_posix()
        listing = f"`````python\n{path.read_text(encoding='utf-8')}`````\n"
        pages[f"{name}.md"] = f"{unlisted}# `{name}`\n\nIn [its package](index.md).\n\n{listing}"
        if path.name == "__init__.py":
            folder = path.parent
            packages = sorted(each.parent.name for each in folder.glob("*/__init__.py"))
            links = [f"[`{package}/`]({package}/index.md)" for package in packages]
            links += [f"[`{each.name}`]({each.name}.md)" for each in sorted(folder.glob("*.py"))]
            index = name.replace(path.name, "index.md")
            is_top = folder == ROOT / "pgsim"
            title = "# The source" if is_top else f"{unlisted}# `{posixpath.dirname(name)}/`"
            pages[index] = "\n- ".join([f"{title}\n", *links])
    return pages


def all_pages(live: bool) -> dict[str, str]:
    address = live_address(f"{FIRST_LESSON}.ipynb") if live else f"{FIRST_LESSON}.html"
    remark = "It runs in your browser. There is nothing to install." * live
    _, heading, rest = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Lessons")
    front = front_page.opening(button(address, "Take the five-minute tour", remark))
    front += relinked(heading + rest, "")
    for caption, entries in PARTS.items():
        listed = "\n".join(entries)
        front += f"\n```{{toctree}}\n:caption: {caption}\n:glob:\n:hidden:\n{listed}\n```\n"
    style = (ROOT / "tools/site/book.css").read_text(encoding="utf-8")
    pages = {"index.md": front, "conf.py": CONFIGURATION, "static/book.css": style}
    pages["CHANGELOG.md"] = relinked((ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), "")
    for path in (*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("exercises/*.ipynb")):
        pages[f"{path.parent.name}/{path.name}"] = notebook_page(path, live)
    for path in ROOT.glob("docs/*.md"):
        pages[f"docs/{path.name}"] = relinked(path.read_text(encoding="utf-8"), "docs")
    return pages | source_pages()


def build(site: Path, live: bool) -> int:
    if site.exists() and any(site.iterdir()) and not (site / MARKER).exists():
        sys.exit(f"{site} has other files in it, and is left alone.")
    with tempfile.TemporaryDirectory() as scratch:
        stage, built = Path(scratch, "pages"), Path(scratch, "site")
        shutil.copytree(ROOT / "data", stage / "data")
        shutil.copytree(ROOT / "docs", stage / "docs")
        for name, text in all_pages(live).items():
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).write_text(text, encoding="utf-8")
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", str(Path(scratch, "trees"))]
        if status := build_main([*options, str(stage), str(built)]):
            return status
        if live:
            import build_live

            build_live.build(built / LIVE)
        (built / ".nojekyll").touch()  # or GitHub Pages leaves out _static and _images
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(built, site)
    serve = f"Serve {site}, as with: python -m http.server --bind 127.0.0.1 --directory {site}"
    print(serve if live else f"Open {site / 'index.html'}")
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--live", action="store_true")
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    sys.exit(build(given.folder, given.live))
