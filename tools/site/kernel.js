// JupyterLite starts Python by importing this file. It is Pyodide, with what pgsim/browser.py calls.
import { announce, reportDownloads } from "./downloads.js";

const here = (name) => new URL(name, import.meta.url).href;
const hasPromiseIntegration = "Suspending" in WebAssembly;
const BIG_FILES = { charts: "vega.js", DuckDB: "duckdb.bin" };

export function loadPyodide({ packages }) {
  reportDownloads();
  return announce("Python", async () => {
    // Tab completes names without jedi, which is 5 MB. JupyterLite fetches it unless it is listed.
    const python = await start(packages.filter((name) => name !== "jedi"));
    python.pyimport("pyodide_kernel").ipython_shell.Completer.use_jedi = false;
    return python;
  });
}

export async function start(packages) {
  const pyodide = await import(here("pyodide.mjs"));
  // It names each wheel by its contents, so it must be the latest.
  const lock = await fetch(here("pyodide-lock.json"), { cache: "no-cache" });
  const python = await pyodide.loadPyodide({
    indexURL: here("."),
    packageBaseUrl: here("."),
    lockFileContents: await lock.json(),
  });
  const load = async (...names) => {
    const errors = [];
    await python.loadPackage(names, { messageCallback() {}, errorCallback: (e) => errors.push(e) });
    if (errors.length) throw Error(errors[0]);
  };
  // A browser that cannot pause an import must have them from the start.
  await load(...packages, ...(hasPromiseIntegration ? [] : ["altair", "numpy"]));

  python.registerJsModule("pgsim_site", {
    hasPromiseIntegration,
    cores: navigator.hardwareConcurrency,
    fetchPackage: (name) => announce(name, () => load(name)),
    chartAsSvg: async (chart) => (await vega()).asSvg(chart),
    askDuckDB: async (query, tables) => (await duckdb()).ask(query, tables),
    drawAhead: (number, idleSeconds, request) =>
      drawAhead(number, idleSeconds, request.toJs()),
    async checkFetchable(name) {
      const { ok } = await fetch(here(BIG_FILES[name]), { method: "HEAD" });
      if (!ok) throw Error(`the site has no ${BIG_FILES[name]}`);
    },
  });
  python.pyimport("sys").meta_path.append(python.pyimport("pgsim.browser").SecondLook());
  return python;
}

function fetchedOnce(name, work) {
  let library;
  return async () => (library ??= await announce(name, work));
}
const vega = fetchedOnce("Vega", () => import(here(BIG_FILES.charts)));
const duckdb = fetchedOnce("DuckDB", async () =>
  (await import(here("duckdb.js"))).start(here(BIG_FILES.DuckDB)),
);

const drawers = new Map();
async function drawAhead(number, idleSeconds, request) {
  const drawer = drawers.get(number) ?? new Worker(here("drawer.js"), { type: "module" });
  drawers.set(number, drawer);
  clearTimeout(drawer.retirement);
  const { data } = await new Promise((done) => {
    drawer.onmessage = drawer.onerror = done;
    drawer.postMessage(request);
  });
  const retire = () => drawers.delete(number) && drawer.terminate();
  if (data) drawer.retirement = setTimeout(retire, idleSeconds * 1000);
  else retire();
  return data;
}
