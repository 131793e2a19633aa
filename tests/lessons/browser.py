"""A real JupyterLab on a copy of the lessons, and a real browser on that."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.lessons.running import NOTEBOOKS

PATIENCE = 300_000  # ms
SHOWN = ".widget-vbox > :last-child > .widget-html-content > *"  # a picture or a result
_SESSION = "window.jupyterapp.shell.currentWidget.sessionContext"


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def jupyterlab(folder):
    """Gives a function from a notebook's name to its address. A used folder is left as it is."""
    if not (folder / "notebooks").exists():
        for name in ("notebooks", "docs"):
            shutil.copytree(NOTEBOOKS.with_name(name), folder / name)
    port, token = free_port(), secrets.token_hex()
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--expose-app-in-browser"),
        *(f"--port={port}", "--ip=127.0.0.1", f"--IdentityProvider.token={token}"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    private = {"JUPYTER_CONFIG_DIR": folder / "config", "JUPYTER_DATA_DIR": folder / "data"}
    with (folder / "lab.log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | private, stderr=log)
    try:
        assert wait_for(port, server), (folder / "lab.log").read_text()
        yield lambda name: f"http://127.0.0.1:{port}/lab/tree/notebooks/{name}?token={token}&reset"
    finally:
        server.terminate()
        server.wait()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(port, server):
    """Until the server listens, or ends. Says whether it listens."""
    while not _listening(port) and server.poll() is None:
        time.sleep(0.2)
    return server.poll() is None


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium_page(width=1366, height=800):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE)
        yield page
        browser.close()


@contextmanager
def offline_page(**size):
    with chromium_page(**size) as page:
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        yield page


def open_lesson(page, address):
    page.goto(address)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )


def run_all(page):
    command(page, "notebook:run-all-cells")


def command(page, name):
    page.evaluate("async name => { await window.jupyterapp.commands.execute(name) }", name)


def ask_kernel(page, expression):
    """The repr of a Python expression, from the kernel of the open notebook."""
    return page.evaluate(
        f"""async expression => {{
            const request = {{code: '', silent: true, user_expressions: {{answer: expression}}}};
            const reply = await {_SESSION}.session.kernel.requestExecute(request).done;
            return reply.content.user_expressions.answer.data['text/plain'];
        }}""",
        expression,
    )


def shut_down_kernel(page):
    page.evaluate(f"{_SESSION}.shutdown()")
