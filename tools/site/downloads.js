// Telling the page what the kernel is waiting for, and how many bytes of it have come.
let tell = () => {}; // a worker that only draws ahead keeps nobody waiting
let task = null;

export function reportDownloads() {
  tell = (news) => postMessage({ pgsimDownload: news });
  const plainFetch = fetch;
  globalThis.fetch = async (...request) => {
    const response = await plainFetch(...request);
    if (task && response.body) count(task, response.clone().body.getReader()).catch(() => {});
    return response;
  };
}

async function count(counted, reader) {
  for (let part; !(part = await reader.read()).done; ) {
    counted.bytes += part.value.length;
    if (counted === task) tell(task);
  }
}

export async function announce(name, work) {
  tell((task = { name, bytes: 0 }));
  try {
    const result = await work();
    tell({ name, done: true });
    return result;
  } catch (cause) {
    const error = `${name} did not load. Check your connection, and reload the page. (${cause.message})`;
    tell({ name, done: true, error });
    throw Error(error);
  } finally {
    task = null;
  }
}
