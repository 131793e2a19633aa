"""The site on a plain file server, and a student's browser on that."""

import os
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.lessons.browser import PATIENCE

UNDER = "/some/course"  # the site must work under any path
STUDENT = Path(__file__).with_name("student.js").read_text(encoding="utf-8")
# The browser itself then refuses any other host, even to a worker, and tells the server.
ONLY_THIS_HOST = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; report-uri /refused"


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(path.removeprefix(UNDER)) if path.startswith(UNDER) else ""

    def end_headers(self):
        self.send_header("Content-Security-Policy", ONLY_THIS_HOST)
        super().end_headers()

    def copyfile(self, source, outputfile):
        content = source.read()
        self.server.sent.append((self.path, len(content)))
        outputfile.write(content)

    def do_GET(self):
        if self.server.held_back in self.path:
            self.server.release.wait()
        super().do_GET()

    def do_POST(self):
        report = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/refused":
            self.server.refused.append(report)
        self.send_error(404)

    def log_message(self, *_):
        pass


class FileServer(ThreadingHTTPServer):
    """It compresses nothing, and keeps a list of what it `sent` and what a browser `refused`."""

    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=site))
        self.sent, self.refused = [], []
        self.held_back, self.release = "\0", threading.Event()
        self.address = f"http://127.0.0.1:{self.server_port}{UNDER}"

    def live(self, path):
        return f"{self.address}/live/lab/index.html?path={path}"

    def handle_error(self, *_):
        """A browser may hang up whenever it likes."""


@contextmanager
def serving(site):
    with FileServer(site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()


def student(page, action, *arguments):
    """Do one of the things in student.js."""
    script = f"([action, given]) => {{ {STUDENT}; return student[action](...given) }}"
    return page.evaluate(script, [action, arguments])


def text_of(outputs):
    """What a cell's outputs say, as nbval reads them."""
    parts = (o.get("text") or o.get("traceback") or o["data"].get("text/plain") for o in outputs)
    return "".join("".join(part or "") for part in parts).strip()


def find_firefox():
    """The browser and its driver. conda-forge's `firefox` is a script in front of the former."""
    found = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (found and shutil.which("geckodriver")):
        return None
    behind = Path(found).with_name("FirefoxApp") / "firefox"
    return os.fspath(behind) if behind.exists() else found, shutil.which("geckodriver")


class Firefox:
    """As much of Playwright's page as `student` needs. Playwright drives only its own Firefox."""

    def __init__(self):
        from selenium import webdriver

        options = webdriver.FirefoxOptions()
        options.binary_location, driver = find_firefox()
        options.add_argument("--headless")
        self.driver = webdriver.Firefox(options, webdriver.FirefoxService(driver))
        self.driver.set_window_size(1366, 800)
        self.driver.set_script_timeout(4 * PATIENCE / 1000)
        self.driver.command_executor.client_config.timeout = 4 * PATIENCE / 1000
        self.goto = self.driver.get

    def evaluate(self, function, argument):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def close(self):
        self.driver.quit()
