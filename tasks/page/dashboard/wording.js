// Numbers as a linked page writes them: an estimate gets no digit that its error makes meaningless.

const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });
const SHORT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });

/** As `absent_key` and `absent_hover` in charts/absent.py say it. */
export const NOT_SHOWN = {
  key: "Not shown (this does not mean zero)",
  hover: "not shown: not a zero",
};

/** @param {string} text */
export function escaped(text) {
  return text.replace(/[&<>"]/g, (letter) => `&#${letter.charCodeAt(0)};`);
}

/**
 * Rounded at the leading digit of its margin, and to three digits at most.
 * @param {number} value
 * @param {number} margin
 * @param {boolean} [fraction]
 */
export function roughly(value, margin, fraction = false) {
  const size = Math.abs(value) || 1e-9;
  const place = Math.floor(Math.log10(Math.min(Math.max(margin, size / 100), size)));
  const rounded = Math.round(value / 10 ** place) * 10 ** place * (fraction ? 100 : 1);
  return DIGITS.format(rounded + 0).replace("-", "−") + (fraction ? "%" : "");
}

/**
 * @param {number} margin
 * @param {boolean} [fraction] Of a value that is a fraction, so the margin is in points.
 */
export function plusMinus(margin, fraction = false) {
  return `±${roughly(margin * (fraction ? 100 : 1), margin * (fraction ? 30 : 0.3))}${fraction ? " points" : ""}`;
}

/**
 * For a tick.
 * @param {number} value
 * @param {boolean} [fraction]
 */
export function briefly(value, fraction = false) {
  return SHORT.format(value * (fraction ? 100 : 1) + 0).replace("-", "−") + (fraction ? "%" : "");
}

/**
 * With at most so many letters, of which a Chinese one counts twice.
 * @param {string} text
 * @param {number} most
 */
export function shortened(text, most) {
  let [kept, width] = ["", 0];
  if (lettersIn(text) <= most) return text;
  for (const letter of text) {
    width += lettersIn(letter);
    if (width >= most) break;
    kept += letter;
  }
  return `${kept}…`;
}

/** @param {string} text */
export function lettersIn(text) {
  return text.length + (text.match(/[\u2e80-\ud7ff]/g)?.length ?? 0);
}

/**
 * Broken at spaces.
 * @param {string} text
 * @param {number} most Letters.
 * @returns {string[]}
 */
export function wrapped(text, most) {
  return (
    text.match(new RegExp(`(?=\\S)(.{1,${Math.max(Math.floor(most), 8)}}|\\S+)(?=\\s|$)`, "g")) ??
    []
  );
}
