// Refs. One names one element for life; an element that comes to stand for something else loses its ref.

/** @type {Map<number, {element: WeakRef<Element>, name: string, row: string | null}>} */
const refs = new Map();
/** @type {WeakMap<Element, number>} */
const refNumbers = new WeakMap();
let nextRef = 1;
/** Digits that no ref may begin with or hold, because a secret looks like that. @type {string[]} */
let avoided = [];

/** Why a command cannot go on. The executor words the message. */
class Obstacle extends Error {
  /** @param {string} kind @param {string} [detail] */
  constructor(kind, detail = "") {
    super(detail);
    this.kind = kind;
  }
}

/**
 * Runs one function for the executor, which numbers refs across all frames.
 * @param {(...args: unknown[]) => unknown} action
 * @param {{next: number, known: number, avoid: string[]}} numbering
 * @param {unknown[]} args
 */
async function serve(action, numbering, args) {
  // Refs of a call whose reply was never read have since been given to other frames.
  if (nextRef > numbering.known) for (const ref of refs.keys()) if (ref >= numbering.known) refs.delete(ref);
  nextRef = numbering.next;
  avoided = numbering.avoid;
  watchChanges(document);
  try {
    const value = await action(...args);
    return JSON.stringify({ value, next: nextRef });
  } catch (error) {
    if (!(error instanceof Obstacle)) throw error;
    return JSON.stringify({ obstacle: { kind: error.kind, detail: error.message }, next: nextRef });
  }
}

/** What tells the element's row from its neighbours: its first texts, or the element's own name. @param {Element} element @param {string} name */
function rowKey(element, name) {
  const row = rowOf(element);
  return row && (cellsOf(row, element, 1)[0] ?? name);
}

/** The element's ref, noting how it looks now. @param {Element} element @param {string} [name] */
function refFor(element, name = nameOf(element)) {
  const row = rowKey(element, name);
  const number = refNumbers.get(element) ?? 0;
  const known = refs.get(number);
  if (known?.element.deref() === element && (known.row === row || known.row === null || row === null)) {
    Object.assign(known, { name, row });
    return number;
  }
  refs.delete(number);
  while (avoided.some((secret) => `@e${nextRef}`.includes(secret))) nextRef++;
  refs.set(nextRef, { element: new WeakRef(element), name, row });
  refNumbers.set(element, nextRef);
  return nextRef++;
}

/** @param {number} ref */
function elementOf(ref) {
  const element = refs.get(ref)?.element.deref();
  if (!element?.isConnected) throw new Obstacle("stale");
  return element;
}

/** The element, provided that it is still what the ref was shown as. @param {number} ref */
function unchangedElement(ref) {
  const element = elementOf(ref);
  const known = refs.get(ref);
  if (!known || !isShown(element)) return element;
  const name = nameOf(element);
  const row = rowKey(element, name);
  if (known.row !== null && row !== null && row !== known.row) throw new Obstacle("recycled", row);
  // Counters and clocks tick without making it another control.
  const words = (/** @type {string} */ text) => text.replace(/\d+/g, "");
  if (WIDGETS.has(ownRole(element)) && !FIELDS.has(ownRole(element)) && words(name) !== words(known.name)) {
    throw new Obstacle("recycled", name);
  }
  return element;
}
