// Telling the page what the kernel is waiting for, and how many bytes of it have come.
const page = new BroadcastChannel(`pgsim:${new URL("..", import.meta.url)}`);
const plainFetch = globalThis.fetch;
let task = null;

globalThis.fetch = async (...request) => {
  const response = await plainFetch(...request);
  if (task && response.body) count(task, response.clone().body.getReader()).catch(() => {});
  return response;
};

async function count(counted, reader) {
  for (let part; !(part = await reader.read()).done; ) {
    counted.bytes += part.value.length;
    if (counted === task) page.postMessage(task);
  }
}

export async function announce(name, work) {
  page.postMessage((task = { name, bytes: 0 }));
  try {
    const result = await work();
    page.postMessage({ name, done: true });
    return result;
  } catch (error) {
    page.postMessage({ name, done: true, error: error.message });
    throw error;
  } finally {
    task = null;
  }
}
