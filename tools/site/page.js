// What the course adds to JupyterLite's page: progress, what a browser lacks, and revised lessons.
const live = new URL("..", import.meta.url);

// Each with whether this browser has it, and what its lack means.
const NEEDS = [
  ["WebAssembly", "WebAssembly" in window, "no cell can run"],
  ["web workers", "Worker" in window, "no cell can run"],
  ["storage for sites (IndexedDB)", canStore(), "your work cannot be saved"],
  [
    "WebAssembly's JavaScript Promise Integration (JSPI)",
    !("WebAssembly" in window) || "Suspending" in WebAssembly,
    "SQL, pages and their sliders work, but charts and DuckDB do not",
  ],
  [
    "service workers",
    !isSecureContext || "serviceWorker" in navigator,
    "cells cannot read or write your files",
  ],
];

function canStore() {
  return new Promise((answer) => {
    const request = indexedDB.open("pgsim");
    request.onsuccess = () => answer(true);
    request.onerror = () => answer(false);
  }).catch(() => false);
}

const notices = document.body.appendChild(document.createElement("div"));
notices.id = "pgsim-notices";

function notice(role, text, ...parts) {
  const box = notices.appendChild(document.createElement("div"));
  box.role = role;
  box.append(text, ...parts);
  return box;
}

function button(label, action) {
  return Object.assign(document.createElement("button"), { textContent: label, onclick: action });
}

function warn(text, ...parts) {
  const box = notice("alert", text, ...parts, button("Close", () => box.remove()));
  return box;
}

// Each kernel is a worker, which JupyterLite makes and does not show us.
window.Worker &&= class extends Worker {
  #bar = null;

  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({ data }) => {
      const news = data?.pgsimDownload;
      if (news?.error) warn(news.error);
      if (news?.done) this.#hideBar();
      else if (news) showProgress((this.#bar ??= newBar()), news);
    });
  }

  terminate() {
    this.#hideBar();
    super.terminate();
  }

  #hideBar() {
    this.#bar?.remove();
    this.#bar = null;
  }
};

const newBar = () => notice("status", "", document.createElement("progress"));

function showProgress(box, { name, bytes }) {
  const [text, bar] = box.childNodes;
  const total = SIZES[name];
  const megabytes = (count) => (count / 1e6).toFixed(0);
  if (bytes < total) {
    bar.value = bytes / total;
    text.data = `Fetching ${name}: ${megabytes(bytes)} of ${megabytes(total)} MB. You can read on.`;
  } else {
    bar.removeAttribute("value");
    text.data = `Starting ${name}. You can read on.`;
  }
}

// A saved copy hides the site's file of that name, so a revision would otherwise go unseen.
async function offerRevision(app, context) {
  const { path } = context;
  if (!path.endsWith(".ipynb")) return;
  await context.ready;
  const mine = context.model.getMetadata("pgsim_site");
  if (mine?.path !== path) return; // it is the student's own, or was handed out
  const file = await fetch(new URL(`files/${path}`, live), { cache: "no-cache" });
  const content = file.ok && (await file.json());
  if (!content || content.metadata.pgsim_site.edition === mine.edition) return;

  const { contents } = app.serviceManager;
  let beside = path;
  for (let copy; (copy = await contents.get(beside, { content: true }).catch(() => null)); ) {
    if (copy.content?.metadata?.pgsim_site?.edition === content.metadata.pgsim_site.edition) return;
    beside = beside.replace(/\.ipynb$/, "-new.ipynb");
  }
  const box = warn(
    `${path} has been revised since you saved yours, which stays as it is.`,
    button("Open the new one beside it", async () => {
      await contents.save(beside, { type: "notebook", format: "json", content });
      await app.commands.execute("docmanager:open", { path: beside });
      box.remove();
    }),
  );
}

for (const [need, isMet, loss] of NEEDS) {
  const book = Object.assign(document.createElement("a"), { href: "../../index.html" });
  book.textContent = "the book";
  const advice = "Try an up-to-date Chrome or Firefox, or read the saved results in ";
  if (!(await isMet)) warn(`This browser lacks ${need}, so ${loss}. ${advice}`, book, ".");
}

if (!isSecureContext) {
  warn("This address is not https, so cells cannot read or write your files. Notebooks still save.");
}

while (!window.jupyterapp) await new Promise((later) => setTimeout(later, 100));
const app = window.jupyterapp;
await app.restored;
const seen = new WeakSet();
function look() {
  const widget = app.shell.currentWidget;
  if (!widget?.context || seen.has(widget.context)) return;
  seen.add(widget.context);
  offerRevision(app, widget.context);
}
app.shell.currentChanged.connect(look);
look();
// Or else the browser may throw the work away when its disk is nearly full.
app.serviceManager.contents.fileChanged.connect(function persist() {
  app.serviceManager.contents.fileChanged.disconnect(persist);
  navigator.storage?.persist();
});
