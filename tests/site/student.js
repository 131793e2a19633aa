// What a student does in an open notebook, from inside the page, so that any browser can be driven.
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const panel = () => window.jupyterapp?.shell.currentWidget;
const kernel = () => panel()?.sessionContext?.session?.kernel;

async function until(what, condition, seconds = 120) {
  for (const end = Date.now() + seconds * 1000; !(await condition()); await pause(50)) {
    if (Date.now() > end) throw Error(`gave up waiting for ${what}`);
  }
}

const student = {
  async opened() {
    await until("the notebook", () => kernel()?.status === "idle");
    await student.run("0");
  },

  // The text of all that each cell of code showed.
  async runAll() {
    await window.jupyterapp.commands.execute("notebook:run-all-cells");
    return student.cells();
  },

  cells: () => JSON.parse(JSON.stringify(panel().model.toJSON().cells)).filter((c) => c.outputs),

  fillIn(sources) {
    const cells = [...panel().model.cells].filter((cell) => cell.type === "code");
    cells.forEach((cell, number) => cell.sharedModel.setSource(sources[number]));
  },

  write: (path, content) =>
    window.jupyterapp.serviceManager.contents.save(path, { type: "file", format: "text", content }),

  async hasOwnCopy() {
    const { model, context } = panel();
    return model.dirty || Date.parse(context.contentsModel.last_modified) > performance.timeOrigin;
  },

  autosaved: (text) =>
    until("a save", async () => {
      const { contents } = window.jupyterapp.serviceManager;
      const file = await contents.get(panel().context.path, { content: true });
      return JSON.stringify(file.content).includes(text) && !panel().model.dirty;
    }, 30),

  async complete(code) {
    return (await kernel().requestComplete({ code, cursor_pos: code.length })).content.matches;
  },

  // In the kernel, and not in a cell. Gives the outputs.
  async run(code) {
    const outputs = [];
    const request = kernel().requestExecute({ code });
    request.onIOPub = ({ header, content }) => {
      if (/result|display|stream|error/.test(header.msg_type)) outputs.push(content);
    };
    await request.done;
    return outputs;
  },

  // Each by one step and back. Gives, for each, its name and what became of the picture.
  async moveEveryControl() {
    const moves = [];
    for (const cell of panel().content.widgets) {
      if (!JSON.stringify(cell.model.outputs?.toJSON() ?? "").includes("widget-view")) continue;
      await panel().content.scrollToCell(cell);
      await until("a cell's controls", () => cell.node.querySelector(".pgsim-controls"));
      for (const control of cell.node.querySelectorAll(".widget-slider, .widget-toggle-buttons")) {
        moves.push(await move(control, cell.node.querySelector(".widget-vbox")));
      }
    }
    return moves;
  },
};

async function move(control, box) {
  const picture = () => box.lastElementChild.innerHTML;
  const settled = async () => {
    await student.run("0"); // which is behind the move in the kernel's queue
    await pause(200);
    await until("a picture", () => !box.querySelector("[role=status]"));
    return picture();
  };
  const handle = control.querySelector(".noUi-handle");
  const buttons = [...control.querySelectorAll("button")];
  const start = buttons.findIndex((each) => each.matches(".mod-active"));
  const canRise = handle ? +handle.ariaValueNow < +handle.ariaValueMax : start < buttons.length - 1;
  const step = (way, from) => {
    const key = way > 0 ? "ArrowRight" : "ArrowLeft";
    if (handle) handle.dispatchEvent(new KeyboardEvent("keydown", { key }));
    else buttons[from + way].click();
    return settled();
  };
  const [way, before] = [canRise ? 1 : -1, picture()];
  const after = await step(way, start);
  const error = box.querySelector("pre.jp-RenderedText")?.textContent ?? null;
  const back = await step(-way, start + way);
  const name = control.querySelector("label").textContent;
  return { name, error, changed: after !== before, cameBack: back === before };
}
