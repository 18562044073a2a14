// Small helpers that every script of a page uses.

/** @param {unknown} value */
const isObject = (value) => value?.constructor === Object;

/**
 * Nested objects combined, with neither altered; lists of objects are combined item by item.
 * @param {Attributes} base
 * @param {Attributes} changes
 * @returns {Attributes}
 */
export function merged(base, changes) {
  if (Array.isArray(base) && isObject(changes?.[0])) {
    return base.map((item, index) => merged(item, changes[index] ?? {}));
  }
  if (!isObject(base) || !isObject(changes)) return changes;
  const entries = Object.entries(changes).map(([key, value]) => [key, merged(base[key], value)]);
  return { ...base, ...Object.fromEntries(entries) };
}

/**
 * The same lists and objects, altered to hold what others do.
 * @param {Attributes} held
 * @param {Attributes} fresh
 * @returns {Attributes}
 */
export function refilled(held, fresh) {
  if (Array.isArray(held) && Array.isArray(fresh) && held !== fresh) {
    return Object.assign(held, fresh, { length: fresh.length });
  }
  if (!isObject(held) || !isObject(fresh)) return fresh;
  for (const [key, value] of Object.entries(fresh)) held[key] = refilled(held[key], value);
  return held;
}

/**
 * What `embedded` in html_file.py wrote.
 * @param {string} text
 */
export function unpacked(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {Blob} content
 * @param {string} name
 */
export function saveFile(content, name) {
  make("a", { href: URL.createObjectURL(content), download: name }).click();
}

/**
 * Text that plotly shows as typed.
 * @param {string} text
 */
export function literal(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
