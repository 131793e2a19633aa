// A second Python, in a worker of its own, which draws pictures before a slider gets to them.
import { start } from "./kernel.js";

const ANSWER = `
import pickle, pyodide.ffi, pgsim.views.ahead_worker as worker
lambda request: pyodide.ffi.to_js(worker.answer(*pickle.loads(request.to_bytes())))
`;
let answer;

onmessage = async ({ data }) => {
  try {
    answer ??= (await start(["pgsim"])).runPython(ANSWER);
    postMessage(await answer.callPromising(data));
  } catch {
    postMessage(null); // the kernel draws it itself, and shows any error then
  }
};
