// A figure as a picture that can travel alone: with its title above and its caption below.

import { make, saveFile } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 20;
const PIXELS_TO_A_POINT = 2;

/**
 * @param {Figure} figure With a width and a height in its layout.
 * @param {Words} words
 * @param {"png" | "svg"} format
 */
export async function saveImage(figure, words, format) {
  const picture = await captioned(figure, words);
  const svg = new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
  saveFile(format === "svg" ? svg : await asPng(svg), `${words.file}.${format}`);
}

/**
 * @param {Figure} figure
 * @param {Words} words
 */
async function captioned({ data, layout }, { title, subject, keys, caption }) {
  const { width, height = 450 } = layout;
  const address = await Plotly.toImage({ data, layout }, { format: "svg", width, height });
  const source = decodeURIComponent(address.slice(address.indexOf(",") + 1));
  const drawing = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;

  const style = getComputedStyle(document.documentElement);
  const [ink, muted] = ["--ink", "--muted"].map((name) => style.getPropertyValue(name));
  const picture = shape("svg", { "font-family": style.fontFamily, role: "img" });
  picture.append(shape("title", {}, title));
  picture.append(shape("rect", { width: "100%", height: "100%", fill: "#fff" }));
  let y = MARGIN - 8;
  /** @type {(text: string, size: number, fill: string, weight?: number) => void} */
  const write = (text, size, fill, weight = 400) => {
    y += text ? 4 : 0;
    for (const line of linesOf(text, `${weight} ${size}px ${style.fontFamily}`, width)) {
      y += Math.round(size * 1.35);
      const type = { "font-size": size, "font-weight": weight, fill };
      picture.append(shape("text", { x: MARGIN, y, ...type }, `${line} `));
    }
  };
  write(title, 20, ink, 600);
  write(subject, 14, muted);
  write(keys.join("   ·   "), 13, ink);
  picture.append(shape("g", { transform: `translate(${MARGIN} ${y + 12})` }, drawing));
  y += height + 8;
  for (const paragraph of caption) write(paragraph, 12, muted);
  const size = [width + 2 * MARGIN, y + MARGIN];
  picture.setAttribute("width", size[0]);
  picture.setAttribute("height", size[1]);
  picture.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  return picture;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * SVG does not wrap text. Lines break at spaces, and anywhere in Chinese.
 * @param {string} text
 * @param {string} font
 * @param {number} width
 */
function linesOf(text, font, width) {
  const ruler = /** @type {CanvasRenderingContext2D} */ (make("canvas").getContext("2d"));
  ruler.font = font;
  /** @type {string[]} */
  const lines = [];
  for (const word of text.match(/\s*(?:[!-\u2e7f]{1,60}|\S)/gu) ?? []) {
    const fits = lines.length && ruler.measureText(lines.at(-1) + word).width <= width;
    lines.push(fits ? lines.pop() + word : word.trimStart());
  }
  return lines;
}

/**
 * @param {Blob} svg
 * @returns {Promise<Blob>}
 */
async function asPng(svg) {
  const image = make("img", { src: URL.createObjectURL(svg) });
  await image.decode();
  const [width, height] = [image.width, image.height].map((side) => side * PIXELS_TO_A_POINT);
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d")?.drawImage(image, 0, 0, width, height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}
