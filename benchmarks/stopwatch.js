// Times one output of a notebook from inside the page, for benchmarks/sliders.py.
(output) => {
  const picture = () => output.querySelector("svg[role=img], .widget-html .jp-RenderedHTMLCommon, pre");
  const kernel = window.jupyterapp.shell.currentWidget.sessionContext.session.kernel;
  const sign = () => output.querySelector("[role=status]");
  const places = () =>
    [...output.querySelectorAll(".noUi-base, button")]
      .map((each) => each.getBoundingClientRect())
      .map(({ x, y, width }) => [x, y, width].map(Math.round))
      .join();
  // A task posted from an animation frame runs once that frame has been painted.
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));

  let shown = picture();
  let move = null;

  function begin(event) {
    const fresh = { pictures: 0, painted: 0, ms: null, sign_ms: null, blank: false };
    const now = (move ??= { ...fresh, places: places() });
    now.pressed = now.active = event.timeStamp;
  }
  output.addEventListener("keydown", begin, true);
  output.addEventListener("mousedown", begin, true);

  new MutationObserver(async () => {
    const [now, before] = [move, shown];
    shown = picture();
    if (!now) return;
    if (sign()?.checkVisibility()) now.sign_ms ??= performance.now() - now.pressed;
    if (shown === before) return;
    now.blank ||= !shown;
    now.pictures += 1;
    await painted();
    now.painted += 1;
    now.active = performance.now();
    now.ms = performance.now() - now.pressed;
  }).observe(output, { childList: true, subtree: true });

  // Waits until nothing more is coming. `ms` stays null if the picture did not change.
  return {
    async finish(quietMs) {
      const now = move;
      let working;
      do {
        await pause(25);
        working = kernel.status !== "idle" || sign() || now.painted < now.pictures;
        if (working) now.active = performance.now();
      } while (working || performance.now() - now.active < (now.pictures ? quietMs : 500));
      move = null;
      const { ms, pictures, sign_ms, blank } = now;
      const failed = shown?.tagName === "PRE";
      return { ms, pictures, sign_ms, blank, failed, jumped: places() !== now.places };
    },
  };
}
