import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from pgsim.course import ROOT
from tests.conftest import skip_unless_ci
from tests.lessons import browser
from tests.site.visiting import serving


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Runs one of the tools, and gives the folder that is the site."""
    libraries = all(map(find_spec, ("jupyterlite_core", "myst_nb", "nbgrader", "playwright")))
    if not (libraries and shutil.which("npm") and browser.find_chromium()):
        skip_unless_ci("needs npm, Chromium and what `make lint` installs")

    def run(tool, *flags, into=""):
        site = tmp_path_factory.mktemp("site")
        subprocess.run([sys.executable, ROOT / "tools" / tool, *flags, site / into], check=True)
        return site

    return run


@pytest.fixture
def server(site):
    with serving(site) as server:
        yield server
    assert server.refused == []


@pytest.fixture
def page(build):
    with browser.chromium_page() as page:
        yield page
