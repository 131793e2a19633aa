"""Build the part of the site that runs the course: JupyterLite, its kernel and the notebooks.

    python tools/build_live.py FOLDER

What it downloads is pinned, with hashes, in site/package-lock.json and site/wheels.txt.
"""

import gzip
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import site_wheels

from pgsim.browser import FETCHED_LATE
from pgsim.workspace import course_files

SOURCES = Path(__file__).resolve().with_name("site")
EXTENSIONS = Path(sys.prefix, "share/jupyter/labextensions")
KERNEL, WIDGETS = "@jupyterlite/pyodide-kernel-extension", "@jupyter-widgets/jupyterlab-manager"
KERNEL_WHEELS = ("ipykernel", "piplite", "pyodide_kernel")
RUNTIME = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
DUCKDB = "node_modules/@duckdb/duckdb-wasm/dist"
JUPYTERLITE_NEEDS = ("comm", "ipykernel", "ipython", "micropip", "piplite", "pyodide-kernel")
AT_START = [*JUPYTERLITE_NEEDS, "jedi", "pgsim"]  # kernel.js says why jedi is named
# Exactly what the kernel will say of itself, or merely opening a lesson would save a copy of it.
KERNEL_METADATA = {
    "kernelspec": {"name": "python", "display_name": "Python (Pyodide)", "language": "python"},
    "language_info": {
        "name": "python",
        "version": "3.8",
        "codemirror_mode": {"name": "python", "version": 3},
        "file_extension": ".py",
        "mimetype": "text/x-python",
        "nbconvert_exporter": "python",
        "pygments_lexer": "ipython3",
    },
}
SETTINGS = {
    "appName": "pgsim",
    "exposeAppInBrowser": True,
    "litePluginSettings": {
        f"{KERNEL}:kernel": {
            "pyodideUrl": "./kernel/kernel.js",
            "disablePyPIFallback": True,
            "loadPyodideOptions": {"packages": AT_START},
        }
    },
    # A reload must not cost a student the two minutes that JupyterLab would leave unsaved.
    "settingsOverrides": {"@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 1}},
}


def build(live: Path) -> None:
    if not (npm := shutil.which("npm")):
        sys.exit("The site needs npm, which comes with Node.js, to fetch Pyodide, Vega and DuckDB.")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        scripts = shutil.copytree(SOURCES, scratch / "scripts")
        _run(scripts, npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
        _jupyterlite(scratch / "lite", live)
        sizes = _kernel(scripts, scratch / "wheels", live / "kernel")
        _bundle(scripts, live / "kernel", sizes)
        _credit(scripts, live / "kernel/licences.txt")
    _add_to_page(live / "lab/index.html")


def _run(folder: Path, *command: str | Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")


def _jupyterlite(lite: Path, live: Path) -> None:
    for name, content in course_files().items():
        (path := lite / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_stamped(name, content) if name.endswith(".ipynb") else content)
    options = {
        "apps": ["lab"],
        "no_sourcemaps": True,
        "no_unused_shared_packages": True,
        "ignore_sys_prefix": True,  # or else it takes every extension that is installed
        "federated_extensions": [str(EXTENSIONS / name) for name in (KERNEL, WIDGETS)],
        "output_dir": str(live.resolve()),
    }
    _write_json(lite / "jupyter_lite_config.json", {"LiteBuildConfig": options})
    settings = {"jupyter-lite-schema-version": 0, "jupyter-config-data": SETTINGS}
    _write_json(lite / "jupyter-lite.json", settings)
    _run(lite, sys.executable, "-m", "jupyterlite_core", "build")


def _stamped(name: str, content: bytes) -> bytes:
    """With its edition, by which page.js can tell that a student's copy has been left behind."""
    notebook = json.loads(content)
    text = json.dumps([cell["source"] for cell in notebook["cells"]])
    edition = hashlib.sha256(text.encode()).hexdigest()[:12]
    notebook["metadata"] |= KERNEL_METADATA | {"pgsim_site": {"path": name, "edition": edition}}
    return json.dumps(notebook).encode()


def _kernel(scripts: Path, downloads: Path, kernel: Path) -> dict[str, int]:
    """Gives the bytes that each wait is for, which the progress bar needs."""
    pyodide = scripts / "node_modules/pyodide"
    wheels = site_wheels.download(downloads)
    for name in KERNEL_WHEELS:
        wheels += (EXTENSIONS / KERNEL).glob(f"static/pypi/{name}-*.whl")
    packages = site_wheels.install(wheels, kernel)
    lock = json.loads((pyodide / "pyodide-lock.json").read_bytes())
    _write_json(kernel / "pyodide-lock.json", {"info": lock["info"], "packages": packages})
    for name in RUNTIME:
        shutil.copy(pyodide / name, kernel)
    duckdb = gzip.compress((scripts / DUCKDB / "duckdb-eh.wasm").read_bytes(), 6, mtime=0)
    (kernel / "duckdb.bin").write_bytes(duckdb)  # some servers would unpack a .gz on the way

    def needs(*names: str) -> set[str]:
        direct = [need for name in names if name in packages for need in packages[name]["depends"]]
        return {*names} & {*packages} | (needs(*direct) if direct else set())

    def size(names: set[str]) -> int:
        return sum((kernel / packages[name]["file_name"]).stat().st_size for name in names)

    first = needs(*AT_START)
    runtime = sum((kernel / name).stat().st_size for name in RUNTIME if not name.endswith(".mjs"))
    late = {name: size(needs(name) - first) for name in FETCHED_LATE}
    return {"Python": runtime + size(first), "DuckDB": len(duckdb)} | late


def _bundle(scripts: Path, kernel: Path, sizes: dict[str, int]) -> None:
    _run(
        *(scripts, shutil.which("esbuild", path=scripts / "node_modules/.bin") or "esbuild"),
        *("kernel.js", "drawer.js", "vega.js", "duckdb.js", "page.js", "page.css"),
        *("--bundle", "--minify", "--format=esm", f"--outdir={kernel.resolve()}"),
        f"--alias:duckdb-blocking=./{DUCKDB}/duckdb-browser-blocking.mjs",
        f"--define:SIZES={json.dumps(sizes)}",
    )


def _credit(scripts: Path, credits: Path) -> None:
    """A bundle loses its libraries' licences. A wheel has its own inside it."""
    lock, parts = json.loads((scripts / "package-lock.json").read_bytes()), []
    for name, package in lock["packages"].items():
        if name and (scripts / name).exists():
            title = name.rpartition("node_modules/")[2]
            parts.append(f"{title} {package['version']}: {package.get('license', '')}")
            texts = [*(scripts / name).glob("LICENSE*"), *(scripts / name).glob("NOTICE*")]
            parts += (text.read_text(encoding="utf-8") for text in texts)
    credits.write_text("\n\n".join(parts), encoding="utf-8")


def _add_to_page(page: Path) -> None:
    ours = (
        '<link rel="stylesheet" href="../kernel/page.css">'
        '<script type="module" src="../kernel/page.js"></script></head>'
    )
    page.write_text(page.read_text(encoding="utf-8").replace("</head>", ours), encoding="utf-8")


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]))
