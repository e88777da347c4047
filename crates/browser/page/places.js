// Finds where an answer's values stand on the page, for the skill that must read them again.

/** Selectors that name the element by what its author called it. @param {Element} element */
function authoredSelectors(element) {
  const classes = [...element.classList].filter((name) => !looksGenerated(name)).map((name) => `${element.localName}.${CSS.escape(name)}`);
  const title = element.localName === "h1" ? ["h1"] : [];
  return [...["data-testid", "itemprop", "id"].flatMap((name) => attributeSelector(element, name)), ...classes, ...title];
}

/** The one element that shows `value` and has a name of its own, with its whole text. @param {string} value */
function placeOfValue(value) {
  for (const holder of withText(value, document).filter(isVisible)) {
    for (const element of [holder, holder.parentElement ?? holder].filter((outer) => outer.textContent.length < 400)) {
      const selector = authoredSelectors(element).find((css) => queryAll(css).length === 1);
      if (selector && !(holder.closest("li:not(:only-child)") || (element.closest("tr")?.cells.length ?? 0) > 2)) return { selector, text: squeeze(textOf(element)) };
    }
  }
  return null;
}

/** An `extract` that gives exactly these rows. @param {Record<string, string>[]} wanted */
function placeOfRows(wanted) {
  const fits = (/** @type {string | null} */ text, /** @type {string} */ value) =>
    text !== null && (text === squeeze(value) || (value !== "" && Number(text.replace(/[^\d.-]/g, "") || NaN) === Number(value)));
  const first = Object.values(wanted[0]);
  const around = withText(first[0], document).flatMap((holder) => [rowOf(holder) ?? [], holder].flat());
  for (const row of around) {
    const parent = row.parentElement ?? row;
    const lists = [parent, parent.parentElement ?? parent].flatMap(authoredSelectors).map((list) => `${list} ${row.localName}`);
    for (const css of [...authoredSelectors(row), ...lists, `${parent.localName} > ${row.localName}`]) {
      const column = (/** @type {Rule} */ rule) => extractRows({ css }, { value: rule }).map(({ value }) => value);
      const inner = [...row.querySelectorAll("*")].flatMap((part) => [...authoredSelectors(part), part.localName, `${part.localName}:nth-child(${[...(part.parentElement?.children ?? [])].indexOf(part) + 1})`]);
      const rules = [...new Set(inner), ""].flatMap((selector) => ["text", "href"].map((kind) => ({ selector, read: { kind } })));
      if (column(rules[0]).length !== wanted.length) continue;
      const ruleFor = (/** @type {string} */ name) => rules.find((rule) => column(rule).every((text, index) => fits(text, wanted[index][name] ?? "")));
      const fields = Object.keys(wanted[0]).map((name) => /** @type {const} */ ([name, ruleFor(name)]));
      if (fields.every(([, rule]) => rule)) return { rows: css, fields: Object.fromEntries(fields.map(([name, rule]) => [name, `${rule?.selector}::${rule?.read.kind}`])) };
    }
  }
  return null;
}

/** @param {string | Record<string, string>[]} value */
function placeOf(value) {
  return typeof value === "string" ? placeOfValue(value) : placeOfRows(value);
}

/** @param {Element | null | undefined} table */
function headersIn(table) {
  return [...(table?.querySelector("tr:not(:has(td))")?.children ?? [])].map((header) => squeeze(header.textContent));
}

/** The headers of the table that holds the rows, so that a moved column is noticed. @param {Query} query */
function headersOf(query) {
  const headers = headersIn(matching(query)[0]?.closest("table"));
  return headers.length ? headers : null;
}

/** @param {string[]} headers */
function rowsUnder(headers) {
  const fits = (/** @type {Element} */ table) => 2 * headersIn(table).filter((header) => headers.includes(header)).length > headers.length;
  const tables = queryAll("table").filter((table) => isShown(table) && fits(table));
  return tables.length === 1 ? `${cssPath(tables[0])} > tbody > tr` : null;
}

/** A control that leads to the next page of a list: by its `rel`, its words, its address or its number. */
function pager() {
  const pageIn = (/** @type {string} */ address) => Number(address.match(/(?:[?&](?:p|pg|page|paged)=|\/page\/)(\d+)/i)?.[1] ?? NaN);
  const following = (pageIn(location.href) || 1) + 1;
  const usable = queryAll("a[href], button, [role=button], [role=link]").filter((control) => isShown(control) && leadsOn(refFor(control)));
  const saysNext = /^(next( page| results| \d+)?|older( \w+)?|(load|show|view) more( results)?|more results)\W*$|^[›»→>]$/i;
  const isInPager = (/** @type {Element} */ control) => control.closest("[class*=pagin i], [class*=pager i], [aria-label*=pag i]");
  /** @type {((control: Element) => unknown)[]} */
  const tests = [
    (control) => control.matches("[rel~=next]") && isInPager(control),
    (control) => saysNext.test(nameOf(control)),
    (control) => !/\d/.test(nameOf(control)) && pageIn(control.getAttribute("href") ?? "") === following,
    (control) => pageIn(control.getAttribute("href") ?? "") === following,
    (control) => isInPager(control) && Number(nameOf(control)) === Number(isInPager(control)?.querySelector("[aria-current], .active, .current")?.textContent) + 1,
  ];
  const found = tests.map((test) => usable.find(test)).find(Boolean);
  return found ? { role: roleOf(found), name: nameOf(found) } : null;
}

function complaints() {
  const marked = queryAll("[role=alert], [class*=error i], [id*=error i], .invalid-feedback, .alert-danger");
  const isMessage = (/** @type {Element} */ element) =>
    isVisible(element) && !element.matches("input, select, textarea, .success, .alert-success") && !element.querySelector("input, select, textarea");
  const messages = marked.filter(isMessage).filter((element, _, all) => !all.some((outer) => outer !== element && outer.contains(element)));
  return messages.slice(0, 5).map((element) => squeeze(textOf(element))).filter((text) => text && text.length < 500).join(" ") || null;
}

/** @param {Query} query @param {number} index */
function nthRef(query, index) {
  const element = preferred(query)[index];
  return element ? refFor(element) : null;
}
