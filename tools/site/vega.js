// A Vega-Lite chart as SVG, as vl-convert draws it elsewhere.
import { parse, textMetrics, font, View } from "vega";
import { compile } from "vega-lite";

// A worker has no document to measure text in, and Vega would guess.
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
textMetrics.width = (item, text) => {
  ruler.font = font(item);
  return ruler.measureText(String(text ?? "").trim()).width;
};

export async function asSvg(chart) {
  const view = new View(parse(compile(JSON.parse(chart)).spec), { renderer: "none" });
  try {
    return await view.toSVG();
  } finally {
    view.finalize();
  }
}
