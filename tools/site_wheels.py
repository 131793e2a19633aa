"""The wheels that the site's kernel loads, and Pyodide's list of them.

Run as a script, it pins them afresh in site/wheels.txt.
"""

import hashlib
import io
import subprocess
import sys
import tempfile
from email import message_from_bytes
from fnmatch import fnmatch
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from pgsim.browser import FETCHED_LATE

ROOT = Path(__file__).resolve().parents[1]
PINNED = ROOT / "tools/site/wheels.txt"
# pip would choose dependencies for this machine, and not for a browser, so all are named.
NAMES = """
    altair asttokens attrs chardet cloudpickle comm executing ipython ipython-pygments-lexers
    ipywidgets jinja2 jsonschema jsonschema-specifications matplotlib-inline micropip narwhals
    numpy packaging prompt-toolkit pure-eval pygments referencing rpds-py stack-data tqdm traitlets
    typing-extensions wcwidth
"""
DOWNLOAD = [
    *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"),
    *("--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32"),
]
FOR_LINUX = "--platform=musllinux_1_2_x86_64"  # markupsafe's, which works without its compiled part
LEFT_OUT = (
    "*-linux-musl.so",
    "numpy/*tests/*",
    *(f"pgsim/course_files/{folder}/*" for folder in ("docs", "exercises", "notebooks")),
)


def download(folder: Path) -> list[Path]:
    """The pinned wheels, and pgsim's own."""
    pinned = [*DOWNLOAD, FOR_LINUX, "--require-hashes", "-r", PINNED]
    subprocess.run([*pinned, "-d", folder], check=True)
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    return sorted(folder.glob("*.whl"))


def install(wheels: list[Path], folder: Path) -> dict[str, dict[str, Any]]:
    """Puts each under a hash of its contents, so that no browser keeps an old one for a new."""
    names, packages = {parse_wheel_filename(wheel.name)[0] for wheel in wheels}, {}
    for wheel in wheels:
        name, version, *_ = parse_wheel_filename(wheel.name)
        content = _slimmed(wheel)
        digest = hashlib.sha256(content).hexdigest()
        (path := folder / digest[:12] / wheel.name).parent.mkdir(parents=True)
        path.write_bytes(content)
        packages[name] = {
            "name": name,
            "version": str(version),
            "file_name": path.relative_to(folder).as_posix(),
            "sha256": digest,
            "install_dir": "site",
            "package_type": "package",
            "imports": [name] if name in FETCHED_LATE else [],
            "depends": sorted(_needs(wheel) & names - {*FETCHED_LATE}),
        }
    return packages


def _slimmed(wheel: Path) -> bytes:
    content = io.BytesIO()
    with ZipFile(wheel) as whole, ZipFile(content, "w") as slim:
        for member in whole.infolist():
            if not any(fnmatch(member.filename, pattern) for pattern in LEFT_OUT):
                slim.writestr(member, whole.read(member), ZIP_DEFLATED)
    return content.getvalue()


def _needs(wheel: Path) -> set[str]:
    with ZipFile(wheel) as files:
        (name,) = (each for each in files.namelist() if fnmatch(each, "*.dist-info/METADATA"))
        needs = map(Requirement, message_from_bytes(files.read(name)).get_all("Requires-Dist", []))
    there = {"python_version": "3.14", "sys_platform": "emscripten", "extra": ""}
    return {canonicalize_name(n.name) for n in needs if not n.marker or n.marker.evaluate(there)}


def pin() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*DOWNLOAD, "-d", folder, *NAMES.split()], check=True)
        subprocess.run([*DOWNLOAD, FOR_LINUX, "-d", folder, "markupsafe"], check=True)
        lines = []
        for wheel in sorted(Path(folder).iterdir()):
            name, version, *_ = parse_wheel_filename(wheel.name)
            digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
            lines.append(f"{name}=={version} --hash=sha256:{digest}\n")
    PINNED.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    pin()
