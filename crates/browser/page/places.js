// What a training run notes for the drafter: where values stand, and what tells one state of a page from another.

/** Selectors that name the element by what its author called it. @param {Element} element */
function authoredSelectors(element) {
  const classes = [...element.classList].filter((name) => !looksGenerated(name)).map((name) => `${element.localName}.${CSS.escape(name)}`);
  const title = element.localName === "h1" ? ["h1"] : [];
  return [...["data-testid", "itemprop", "id"].flatMap((name) => attributeSelector(element, name)), ...classes, ...title];
}

/** @param {Element} element */
function ownSelector(element) {
  return authoredSelectors(element).find((css) => queryAll(css).length === 1) ?? null;
}

/** CSS for the one element that shows exactly this text. @param {string} text */
function selectorOfText(text) {
  const holders = withText(text, document, true).filter(isVisible);
  return holders.length === 1 ? ownSelector(holders[0]) : null;
}

/** Each way in which the text spells the value. A number may have any grouping and decimal mark. @param {string} text @param {string | number} value */
function spellingsIn(text, value) {
  if (typeof value === "string") {
    const literal = squeeze(value).replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    return text.match(new RegExp(`(?<![\\p{sc=Latin}\\p{N}])${literal}(?![\\p{sc=Latin}\\p{N}])`, "giu")) ?? [];
  }
  const readings = (/** @type {string} */ digits) => [digits.replace(/[^\d.]/g, ""), digits.replace(/[^\d,]/g, "").replace(",", ".")].map(Number);
  return (text.match(/\d+(?:[.,'\u00a0\u202f]\d+)*/g) ?? []).filter((digits) => readings(digits).includes(Math.abs(value)));
}

/** The words around a value by which `valuesAt` finds it alone. @param {string} shown @param {Element} holder @param {string[][]} lines */
function labelOfValue(shown, holder, lines) {
  const cells = lines.flat();
  const own = squeeze(textOf(holder));
  const labels = cells.flatMap((cell, index) => {
    const at = cell.includes(own) ? cell.indexOf(own) + own.indexOf(shown) : -1;
    if (at < 0 || /\d/.test(cell.charAt(at - 1) + cell.charAt(at + shown.length))) return [];
    const label = { after: cell.slice(0, at).trim(), before: cell.slice(at + shown.length).trim() };
    // A label may stand beside its value in a cell of its own, or on the line above.
    const line = lines.find((line) => line.includes(cell)) ?? [];
    const isPair = line.length === 2 ? line[1] === cell : line.length === 1 && (/[:：]$/.test(cells[index - 1] ?? "") || !!holder.closest("dd"));
    return /\p{L}/u.test(label.after + label.before) ? [label] : isPair ? [{ after: cells[index - 1], before: "", whole: cell }] : [];
  });
  const isSole = (/** @type {Label & {whole?: string}} */ label) => valuesAt(label, lines).join("\n") === (label.whole ?? shown);
  return /** @type {(Label & {whole?: string}) | undefined} */ (labels.find(isSole));
}

/** @param {Element} holder @param {string} spelled @param {string[][]} lines */
function placeOf(holder, spelled, lines) {
  // A sign or a unit that clings to a number belongs to the value: it may be another next time.
  const words = squeeze(textOf(holder));
  const at = words.indexOf(spelled);
  const clinging = /^[\d.,'\s]+$/.test(spelled) ? [/[-−–(]?\p{Sc}?\s?[-−]?$/u.exec(words.slice(0, at)), /^\s?[\p{Sc}%]?\)?/u.exec(words.slice(at + spelled.length))] : [];
  const shown = `${clinging[0]?.[0] ?? ""}${spelled}${clinging[1]?.[0] ?? ""}`.trim();
  const label = labelOfValue(shown, holder, lines);
  const cell = holder.closest("td, th, [role=gridcell], [role=cell]");
  const grid = cell?.closest(GRIDS);
  const row = grid && headersIn(grid).length ? holder.closest("tr, [role=row]") : recordOf(holder);
  const column = row && cell && grid ? headersIn(grid).find((header) => header && cellUnder(row, header) === cell) : undefined;
  return {
    shown: label?.whole ?? shown,
    label: label ? { after: label.after, before: label.before } : null,
    css: words === shown ? ownSelector(holder) : null,
    row: row ? cellsOf(row, null, 12) : [],
    column: column ?? null,
    cell: row && cell?.parentElement === row ? `${cell.localName}:nth-child(${[...row.children].indexOf(cell) + 1})` : null,
    cell_text: cell ? squeeze(textOf(cell)) : "",
    markup: markupAround(holder),
  };
}

/** The places that show one of these spellings of a value. @param {(string | number)[]} values */
function placesOf(values) {
  return placesAt(holdersOf(values));
}

/** @param {(string | number)[]} values */
function holdersOf(values) {
  const bare = (/** @type {string} */ text) => text.replace(/[^\p{L}\p{N}]+/gu, "").toLowerCase();
  return values.flatMap((value) => {
    const needle = bare(String(value));
    const mayHold = (/** @type {Element} */ element) => !UNRENDERED.has(element.localName) && bare(element.textContent).includes(needle);
    /** @param {Element} element @returns {{holder: Element, spelled: string}[]} */
    const search = (element) => {
      const inner = [...element.children].filter(mayHold).flatMap(search);
      if (inner.length || element.textContent.length > 600 || element.closest("select, textarea") || !isVisible(element)) return inner;
      return spellingsIn(squeeze(textOf(element)), value).slice(0, 1).map((spelled) => ({ holder: element, spelled }));
    };
    return needle && document.body ? search(document.body).filter(({ holder }) => !holder.closest(FURNITURE)) : [];
  });
}

/** @param {{holder: Element, spelled: string}[]} found */
function placesAt(found) {
  const lines = found.length ? cellsOfLines() : [];
  return found.slice(0, 12).map(({ holder, spelled }) => placeOf(holder, spelled, lines));
}

/** An `extract` that gives exactly these rows. @param {Record<string, string>[]} wanted */
function placeOfRows(wanted) {
  const fits = (/** @type {string | null} */ text, /** @type {string} */ value) =>
    text !== null && (text === squeeze(value) || (value !== "" && spellingsIn(text, Number(value)).length === 1));
  const first = Object.values(wanted[0]);
  const around = withText(first[0], document).flatMap((holder) => [rowOf(holder) ?? [], holder].flat());
  for (const row of around) {
    const parent = row.parentElement ?? row;
    const lists = [parent, parent.parentElement ?? parent].flatMap(authoredSelectors).map((list) => `${list} ${row.localName}`);
    for (const css of [...authoredSelectors(row), ...lists, `${parent.localName} > ${row.localName}`]) {
      const column = (/** @type {Rule} */ rule) => rowsMatching({ css }).map((each) => readRule(each, rule));
      const inner = [...row.querySelectorAll("*")].flatMap((part) => [...authoredSelectors(part), part.localName, `${part.localName}:nth-child(${[...(part.parentElement?.children ?? [])].indexOf(part) + 1})`]);
      const rules = [...new Set(inner), ""].flatMap((selector) => ["text", "href"].map((kind) => ({ selector, read: { kind } })));
      if (column(rules[0]).length !== wanted.length) continue;
      const ruleFor = (/** @type {string} */ name) => rules.find((rule) => column(rule).every((text, index) => fits(text, wanted[index][name] ?? "")));
      const fields = Object.keys(wanted[0]).flatMap((name) => [ruleFor(name) ?? []].flat().map((rule) => /** @type {const} */ ([name, rule])));
      if (fields.length < first.length) continue;
      const rulesByName = Object.fromEntries(fields);
      const written = Object.fromEntries(fields.map(([name, rule]) => [name, `${rule.selector}::${rule.read.kind}`]));
      return { rows: css, fields: written, values: extractRows({ css }, rulesByName).values, facts: listFacts({ css }, rulesByName, wanted.length) };
    }
  }
  return null;
}

/** @param {Query} query @param {Record<string, Rule>} fields @param {number} count how many rows were read */
function listFacts(query, fields, count) {
  const rows = rowsMatching(query);
  if (!rows.length && window !== window.top) return null;
  const headers = headersIn(rows[0]?.closest(GRIDS));
  const headerOf = (/** @type {Rule} */ rule) =>
    rule.read.kind === "text" && /^>?\s*(td|th|\*)?:(nth|first|last)-[\w-]+(\(\d+\))?$/.test(rule.selector)
      ? headers.find((header) => header && rows.slice(0, 20).every((row) => cellUnder(row, header) === ruledElement(row, rule)))
      : undefined;
  const columns = Object.entries(fields).flatMap(([name, rule]) => [headerOf(rule) ?? []].flat().map((header) => [name, header]));
  // A count in a link or a tab is that of a filter. Of the others, the one that stands nearest to the list comes first.
  const apart = (/** @type {Element} */ holder) => (climb(rows[0], (outer) => holds(outer, holder)) ?? document.body).textContent.length;
  const counters = holdersOf([count]).filter(({ holder }) => !holder.closest("a, button, label, [role=tab]"));
  const totals = placesAt(counters.sort((a, b) => apart(a.holder) - apart(b.holder))).filter((place) => place.label && !place.row.length);
  return { headers, columns: Object.fromEntries(columns), has_more: !!pagerOf(query, null), totals };
}

/** @param {Query} query */
function markupOfList(query) {
  const row = rowsMatching(query)[0];
  const list = row?.closest(GRIDS) ?? row?.parentElement;
  return list ? compactMarkup(list, 2500) : null;
}

/** The values that all rows of a list have in one place, as after a search for it. */
function sharedValues() {
  const lists = queryAll("tbody, ul, ol").filter((list) => list.childElementCount > 1 && !list.closest(FURNITURE) && isVisible(list));
  return lists.slice(0, 8).flatMap((list) => {
    const [first] = list.children;
    // A row of one cell is a remark.
    const css = `${ownSelector(list) ?? cssPath(list)} > ${first.localName}${first.matches("tr") ? ":has(td + td)" : ""}`;
    const rows = rowsMatching({ css }).slice(0, 50);
    const parts = rows.length > 1 ? [...rows[0].querySelectorAll("*")].slice(0, 40).filter((part) => !part.firstElementChild || part.hasAttribute("title")) : [];
    const selectorOf = (/** @type {Element} */ part) => [...authoredSelectors(part), `${part.localName}:nth-child(${[...(part.parentElement?.children ?? [])].indexOf(part) + 1})`].find((own) => rows[0].querySelector(own) === part);
    const rules = parts.flatMap((part) => [selectorOf(part) ?? []].flat().flatMap((selector) => [{ selector, read: { kind: "text" } }, { selector, read: { kind: "attribute", name: "title" } }]));
    return rules.flatMap((rule) => {
      const value = isReadable(rows[0], rule) && readRule(rows[0], rule);
      const isShared = value && value.length < 160 && rows.every((row) => isReadable(row, rule) && readRule(row, rule) === value);
      return isShared ? [{ rows: css, rule: rule.selector + ("name" in rule.read ? "::attr(title)" : ""), value }] : [];
    });
  }).slice(0, 20);
}

function landmarks() {
  const isTelling = (/** @type {string} */ text) => /\p{L}/u.test(text) && text.length <= 160;
  const titles = queryAll("h1, h2, h3").filter((title) => !title.closest(FURNITURE) && isVisible(title));
  const blocks = queryAll("p, div, span, caption, td[colspan]").filter((block) => [...block.childNodes].some((node) => node instanceof Text && /\p{L}/u.test(node.data)));
  const isProse = (/** @type {Element} */ block) => !block.closest(`${FURNITURE}, a, button, label, li, tr:not(:has(> td[colspan]:only-child))`) && isVisible(block);
  const controls = queryAll("a[href], button, summary, input, select, textarea, [role]").filter((control) => WIDGETS.has(ownRole(control))).slice(0, 600).filter(isPresented);
  const main = [...document.querySelectorAll("main, [role=main], #content")].find(isShown) ?? document.body;
  return {
    headings: titles.map((title) => ({ css: title.localName, text: squeeze(textOf(title)) })).filter(({ text }) => isTelling(text)).slice(0, 20),
    messages: announcements(),
    texts: [...new Set(blocks.slice(0, 400).filter(isProse).map((block) => squeeze(textOf(block))).filter(isTelling))].slice(0, 40),
    controls: controls.map((control) => [roleOf(control), nameOf(control)]).filter(([, name]) => name.length <= 160),
    shared: sharedValues(),
    markup: main ? compactMarkup(openModal() ?? main, 7000) : "",
  };
}
