// Finds the elements that a target names.

/**
 * @typedef {{ref?: number, role?: {role: string, name: string}, label?: string, text?: string, css?: string,
 *   xpath?: string, inrow?: {cell: string, target: Query}}} Query
 */

/** Roles that people and pages use for one another. */
const TEXT_ROLES = ["textbox", "searchbox", "combobox", "spinbutton"];

/** @param {string} role @param {Document | Element} [scope] */
function withRole(role, scope = document) {
  if (/^(clickable|draggable|pane)$/.test(role)) new Walk(document.documentElement);
  return queryAll("*", scope).filter((element) => roleOf(element) === role || ownRole(element) === role);
}

/** The smallest elements whose text is `text`, or else holds it as whole words. @param {string} text @param {Document | Element} scope @param {boolean} [exactly] */
function withText(text, scope, exactly = false) {
  const wanted = folded(text);
  const bare = (/** @type {string} */ words) => words.replace(/[\s\u200b'"‘’“”]+/g, "").toLowerCase();
  const needle = bare(wanted);
  /** @type {Element[]} */
  const holders = [];
  /** @param {ParentNode} parent @returns {boolean} */
  const search = (parent) => {
    let found = false;
    for (let child = parent.firstElementChild; child; child = child.nextElementSibling) {
      if (UNRENDERED.has(child.localName) || /^(textarea|option)$/.test(child.localName) || !bare(child.textContent).includes(needle)) continue;
      if (!search(child)) holders.push(child);
      found = true;
    }
    return found;
  };
  rootsIn(scope).forEach(search);
  const buttons = queryAll("input[type=submit], input[type=button]", scope).filter((button) => folded(nameOf(button)) === wanted);
  const exact = [...holders.filter((holder) => folded(contentOf(holder)) === wanted), ...buttons];
  if (exactly || exact.some(isShown)) return exact;
  const edge = (/** @type {string} */ side) => `(?${side}![\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{N}])`;
  const words = new RegExp(edge("<") + wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + edge(""), "u");
  return [...new Set([...exact, ...holders.filter((holder) => words.test(folded(`${contentOf(holder)} .`)))])];
}

/** @param {string} path */
function atPath(path) {
  const found = document.evaluate(path, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  const nodes = Array.from({ length: found.snapshotLength }, (_, index) => found.snapshotItem(index));
  return nodes.flatMap((node) => (node instanceof Element ? node : (node?.parentElement ?? [])));
}

/** @param {Query} query @returns {Element[]} */
function matching(query) {
  if (query.ref !== undefined) return [unchangedElement(query.ref)];
  if (query.text !== undefined) return withText(query.text, document);
  if (query.inrow) {
    const cell = folded(query.inrow.cell);
    const isInRow = (/** @type {Element} */ element) => cellsOf(rowOf(element) ?? element, null, 40).some((text) => folded(text) === cell);
    return matching(query.inrow.target).filter(isInRow);
  }
  if (query.label !== undefined) {
    const wanted = folded(query.label);
    return queryAll("input, select, textarea, [role], [contenteditable], [aria-label]").filter((element) => WIDGETS.has(ownRole(element)) && folded(nameOf(element)) === wanted && !standInFor(element));
  }
  if (query.role) {
    const { role, name } = query.role;
    const named = (/** @type {string} */ kind) => withRole(kind).filter((element) => folded(nameOf(element)) === folded(name));
    const found = named(role);
    return found.length || !TEXT_ROLES.includes(role) ? found : TEXT_ROLES.flatMap(named);
  }
  try {
    return query.xpath === undefined ? queryAll(query.css ?? "") : atPath(query.xpath);
  } catch {
    throw new Obstacle("syntax", query.xpath === undefined ? "CSS" : "XPath");
  }
}

/** Whether the element, or the label that stands in for it, is on the page for a person. @param {Element} element */
function isPresented(element) {
  const standIns = element.matches("[type=checkbox], [type=radio], [type=file]") ? labelsOf(element) : [];
  return isShown(element) || standIns.some(isShown);
}

/** The matches that are shown, or all of them if none is. @param {Query} query */
function preferred(query) {
  const all = matching(query);
  const shown = all.filter(isPresented);
  const seen = shown.length > 1 ? shown.filter(isVisible) : shown;
  return [seen, shown, all].find((elements) => elements.length) ?? [];
}

/**
 * The first matches. A sole match also comes as the subject of an action, which saves that action further calls.
 * @param {Query} query
 * @param {{field: string | null, detail: "brief" | "full" | null}} need the kind of field wanted, and how to describe it
 */
function locate(query, { field, detail }) {
  const found = preferred(query);
  const entry = (/** @type {Element} */ element) => {
    const row = found.length > 1 ? rowOf(element) : null;
    const place = row && cellsOf(row, element, 1)[0];
    const ref = query.ref !== undefined && element === found[0] ? query.ref : refFor(element);
    const where = place ? ` in row ${JSON.stringify(place)}` : "";
    return { ref, shown: isPresented(element), isPassword: isPassword(element), brief: `${brief(element)} @e${ref}${where}` };
  };
  const listed = found.slice(0, 8).map(entry);
  if (found.length !== 1) return { count: found.length, listed, subject: null };
  const element = field ? fieldOf(found[0], field) : found[0];
  const subject = element === found[0] ? listed[0] : entry(element);
  // Describing notes how the element looks, and a hidden one may come back as something else.
  const described = detail && subject.shown ? describe(subject.ref, detail) : null;
  return { count: 1, listed, subject: { ...subject, described } };
}

/** Controls with a name like the one that was not found. @param {string} name */
function nearMisses(name) {
  const words = folded(name).split(" ").filter(Boolean);
  const nearness = (/** @type {Element} */ element) => words.filter((word) => folded(nameOf(element)).includes(word)).length;
  const controls = queryAll("*").filter((element) => (WIDGETS.has(ownRole(element)) || givenRoles.has(element)) && nearness(element) && isPresented(element));
  const near = controls.sort((a, b) => nearness(b) - nearness(a));
  return near.slice(0, 5).map((element) => `${brief(element)} @e${refFor(element)}`);
}

/** The focused element, unless the focus is in another frame. */
function focusedRef() {
  const element = focused();
  const isHere = element && document.hasFocus() && !/^i?frame$/.test(element.localName);
  return isHere && (element !== document.body || ownRole(element)) ? refFor(element) : null;
}
