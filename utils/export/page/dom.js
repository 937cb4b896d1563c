// Elements are built from text nodes and never from markup, so that a name stays text.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * A rounded figure that carries its exact value.
 * @param {number} value
 * @param {(value: number) => string} format
 */
export function figure(value, format) {
  return Object.assign(element('data', '', format(value)), { value: String(value) });
}

/** @param {HTMLElement} target  @param {number} share  from 0 to 1, which the style sheet draws */
export function withBar(target, share) {
  target.classList.add('bar');
  target.style.setProperty('--share', `${100 * Math.min(share || 0, 1)}%`);
  return target;
}

/** @returns {(...inputs: unknown[]) => boolean} whether they differ from the last, so that what shows them must be made again */
export function changeWatcher() {
  /** @type {unknown[]} */
  let last = [];
  return (...inputs) => {
    const differ = inputs.some((input, index) => input !== last[index]);
    last = inputs;
    return differ;
  };
}
