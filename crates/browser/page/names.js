// The role, name and state of a control.

const WIDGETS = new Set(
  `button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider
  spinbutton switch tab textbox treeitem file`.split(/\s+/),
);
const FIELDS = new Set(["textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider", "file"]);
/** @type {Record<string, string>} */
const INPUT_ROLES = {
  button: "button", submit: "button", reset: "button", image: "button", checkbox: "checkbox", radio: "radio",
  range: "slider", number: "spinbutton", search: "searchbox", file: "file", hidden: "",
};
/** @type {Map<string, string>} */
const TAG_ROLES = new Map(Object.entries({
  button: "button", summary: "button", textarea: "textbox", option: "option", canvas: "canvas", img: "img",
  h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading", dialog: "dialog",
  table: "table", tr: "row", td: "cell", th: "columnheader", ul: "list", ol: "list", li: "listitem", form: "form",
  nav: "navigation", main: "main", article: "article", section: "region", fieldset: "group",
}));
const MASK = "••••••";

/** Roles that the last walk gave to elements that have none of their own. @type {WeakMap<Element, string>} */
const givenRoles = new WeakMap();
/** A field stays a password field when the page reveals it. @type {WeakSet<Element>} */
const passwords = new WeakSet();

/** @param {Element} element @returns {string} */
function ownRole(element) {
  const declared = element.getAttribute("role")?.split(" ")[0];
  // A list's display of its choice is no second field.
  if (declared === "textbox" && element.matches("[role=combobox] > [aria-readonly=true]")) return "";
  if (declared && declared !== "presentation" && declared !== "none" && !declared.startsWith("doc-")) return declared;
  const tag = element.localName;
  if (tag === "a") return element.hasAttribute("href") ? "link" : "";
  if (tag === "input") return INPUT_ROLES[/** @type {HTMLInputElement} */ (element).type] ?? "textbox";
  if (tag === "select") return /** @type {HTMLSelectElement} */ (element).multiple ? "listbox" : "combobox";
  const isEditor = element.hasAttribute("contenteditable") || tag === "body";
  return isEditor && /** @type {HTMLElement} */ (element).isContentEditable ? "textbox" : (TAG_ROLES.get(tag) ?? "");
}

/** @param {Element} element */
function roleOf(element) {
  return givenRoles.get(element) ?? ownRole(element);
}

/** @param {Element} element */
function isPassword(element) {
  if (element instanceof HTMLInputElement && (element.type === "password" || /password/.test(element.autocomplete))) {
    passwords.add(element);
  }
  return passwords.has(element);
}

/** A few words for screen readers make a name; more is hidden text. */
const MOST_HIDDEN = 40;

/** The text inside an element. @param {Element} element @returns {string} */
function contentOf(element) {
  const only = element.firstChild;
  if (only instanceof Text && only === element.lastChild && !shadowOf(element)) return only.data;
  let text = "";
  for (const child of element.matches("details:not([open])") ? element.querySelectorAll(":scope > summary") : childrenOf(element)) {
    if (child instanceof Text) text += child.data;
    if (!(child instanceof Element) || /^(script|style|select|textarea|input)$/.test(child.localName)) continue;
    const style = getComputedStyle(child);
    const display = style.display;
    if (display === "none" || style.visibility === "hidden" || /^(group|menu|listbox)$/.test(child.getAttribute("role") ?? "")) continue;
    const own = child.getAttribute("aria-label") ?? child.getAttribute("alt");
    if (own && child.getAttribute("aria-hidden") === "true") continue;
    const part = own ?? (child.localName === "svg" ? child.textContent : contentOf(child));
    if (part.length > MOST_HIDDEN && (isConcealed(child, style) || !isLegible(child, style, ""))) continue;
    text += display === "inline" && !own && child.localName !== "br" ? part : ` ${part} `;
  }
  return text;
}

/** @param {Element} element @returns {HTMLLabelElement[]} */
function labelsOf(element) {
  return [.../** @type {HTMLInputElement} */ (element).labels ?? []];
}

/** The custom list or editor that a library has put after or around a native field, which it hid. @param {Element} field */
function standInFor(field) {
  const next = field.nextElementSibling;
  if (isTextField(field)) return next && !isVisible(field) ? (editorFieldIn(next) ?? soleFieldIn(next)) : null;
  if (!(field instanceof HTMLSelectElement) || isVisible(field)) return null;
  return field.parentElement?.closest("[role=combobox]") ?? next?.querySelector("[role=combobox]");
}

/** The one text field of a widget, if nothing names it. @param {Element} widget */
function soleFieldIn(widget) {
  const [field, other] = widget.querySelectorAll("input:not([type=hidden]), textarea, select, label");
  return field && !other && isTextField(field) && isVisible(field) && !labelOf(field) ? field : null;
}

/** The native field for which the element stands in. @param {Element} element */
function replacedBy(element) {
  if (!element.matches("[role=combobox], textarea, input")) return null;
  const before = climb(element, (outer) => outer.previousElementSibling?.matches("select, textarea, input:not([type=hidden])"))?.previousElementSibling;
  return [element.querySelector("select"), before].find((field) => field && standInFor(field) === element) ?? null;
}

/** The name that the page gives on purpose. @param {Element} element */
function labelOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const sources = element.getAttribute("aria-labelledby")?.split(/\s+/).flatMap((id) => root.getElementById?.(id) ?? []);
  // A closed list names itself among its labels, which would make its name change with its value.
  const others = sources?.filter((source) => !FIELDS.has(ownRole(element)) || !element.contains(source));
  return (
    squeeze(others?.map(contentOf).join(" ")) ||
    squeeze(element.getAttribute("aria-label")) ||
    (element.localName === "button" && /\S/.test(element.textContent) ? "" : squeeze(labelsOf(element).map(contentOf).join(" ")))
  );
}

/** The short text that stands beside a field which has no label. @param {Element} field @param {boolean} after @param {number} [reach] how many boxes around it are looked beside */
function captionOf(field, after, reach = 4) {
  let outer = /** @type {Element | null} */ (field);
  for (let depth = 0; outer && outer !== document.body && depth < reach; outer = parentOf(outer), depth++) {
    const step = (/** @type {Node} */ node) => (after ? node.nextSibling : node.previousSibling);
    for (let node = step(outer); node; node = step(node)) {
      const fields = "input:not([type=hidden]), select, textarea, button";
      if (node instanceof Element && !isShown(node)) continue;
      if (node instanceof Element && (node.matches(fields) || node.querySelector(fields))) return "";
      const text = squeeze(node instanceof Element ? contentOf(node) : node instanceof Text ? node.data : "");
      if (/[\p{L}\p{N}]/u.test(text)) return text.length <= 60 && !/\w \w+ .*[.!]$/.test(text) ? text : "";
    }
  }
  return "";
}

/** The caption of a list that draws its choices or its placeholder in its box, where they would pass for one. @param {Element} list */
function captionOfList(list) {
  const shell = shellOf(list);
  const near = captionOf(list, false);
  if (shell === list) return near;
  const parts = textsShownBy(list).flatMap((text) => text.parentElement ?? []);
  const placeholder = parts.find((part) => !isVisible(list) || liesOver(part, list) || liesOver(list, part));
  const hasChips = parts.length && chipsOf(list, () => true).some(({ element }) => removerOf(element));
  if (near && !placeholder && !hasChips) return near;
  return captionOf(shell, false, 5) || (placeholder ? squeeze(contentOf(placeholder)) : "");
}

/** An attribute that the page's author wrote as a name. Generators count, or use signs that no stylesheet could. @param {Element} element @param {string} name */
function authored(element, name) {
  const value = squeeze(element.getAttribute(name));
  return (name === "id" ? /[:«]|\w[-_]\d|\d{3}|^_/ : /[:«]|^_r_/).test(value) ? "" : value;
}

/** The class of an icon, if it says what the icon is for rather than how controls look. @param {Element} element */
function tellingClass(element) {
  const [name] = element.classList;
  if (!name || ![...element.classList].every((each) => /^(?!(css|sc)-)[a-z]+([-_]+[a-z]+)*$/.test(each)) || name.endsWith(ownRole(element) || " ")) return "";
  const isTwin = (/** @type {Element} */ other) => other.localName === element.localName && other.childElementCount === element.childElementCount && !/\S/.test(other.textContent);
  const sharing = document.getElementsByClassName(name);
  return [0, 1, 2, 3, 4].every((index) => !sharing[index] || sharing[index] === element || isTwin(sharing[index])) ? name : "";
}

/** A last resort for icons: what the markup calls them. @param {Element} element */
function hintOf(element) {
  for (const part of [element, ...element.querySelectorAll("*")].slice(0, 6)) {
    if (part !== element && part instanceof HTMLElement && !part.checkVisibility()) continue;
    const file = (part.localName === "use" ? part.getAttribute("href") : part.getAttribute("src"))?.match(/^(?!data:).*?([\w-]+)(\.\w+)?$/);
    const icon = [...part.classList].map((name) => name.match(/(?:icon|fa|bi|mdi|lucide)[-_]+(?!solid|regular|only|button)([a-z][\w-]*)$/)).findLast(Boolean);
    const hint = part.getAttribute("title") || part.getAttribute("data-value") || part.getAttribute("data-color") || part.getAttribute("data-icon") || icon?.[1] || file?.[1];
    if (hint) return hint;
  }
  const picture = element.querySelector("svg[data-testid]");
  const own = ["data-testid", "name", "id"].map((name) => authored(element, name)).find(Boolean);
  return own || (picture && authored(picture, "data-testid")) || tellingClass(element) || (element.getAttribute("href")?.match(/([\w-]+)\/?$/)?.[1] ?? "");
}

/** @param {Element} element @param {string} [role] @returns {string} */
function nameOf(element, role = roleOf(element)) {
  const replaced = FIELDS.has(role) ? replacedBy(element) : null;
  const label = (replaced && labelOf(replaced)) || labelOf(element);
  // A list's search field goes by the list's name, or a label would name both.
  if (element instanceof HTMLInputElement && isTextField(element) && role !== "combobox" && replacedBy(element.closest("[role=combobox]") ?? element)) return squeeze(element.placeholder);
  if (label) return label;
  const attribute = (/** @type {string} */ name) => squeeze(element.getAttribute(name));
  if (element instanceof HTMLInputElement && role === "button") {
    return attribute("value") || attribute("alt") || (element.type === "reset" ? "Reset" : attribute("title") || "Submit");
  }
  if (FIELDS.has(role) || element instanceof HTMLInputElement) {
    const after = role === "checkbox" || role === "radio";
    const caption = () => {
      if (after) return captionOf(element, true) || captionOf(element, false);
      if (replaced) return captionOf(replaced, false);
      // Before an editor's field come the numbers of its lines.
      const editor = isCodeEditor(element) && climb(drawingOf(element) ?? element, (outer) => !outer.previousElementSibling?.matches("[aria-hidden=true]"));
      return editor ? captionOf(editor, false) : captionOfList(element);
    };
    return attribute("placeholder") || attribute("title") || caption() || authored(replaced ?? element, "name") || authored(element, "id");
  }
  if (/^(dialog|form|table|region|group|pane|canvas|navigation|main|list)$/.test(role)) {
    const title = element.querySelector("legend, caption, h1, h2, h3");
    return title ? squeeze(contentOf(title)) : authored(element, "id");
  }
  const text = squeeze(contentOf(element));
  if (/[\p{L}\p{N}]/u.test(text)) return text;
  return attribute("alt") || attribute("title") || text.replace(/\p{Co}/gu, "").trim() || squeeze(hintOf(element));
}

/** What a field holds, passwords included. @param {Element} element @returns {string} */
function rawValue(element) {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((option) => squeeze(option.label)).join(", ");
  if (element instanceof HTMLInputElement && element.files) return [...element.files].map((file) => file.name).join(", ");
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) return element.value;
  const native = replacedBy(element);
  if (native) return rawValue(native);
  const declared = element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow");
  return declared ?? (element instanceof HTMLElement ? element.innerText.replace(/\u00a0/g, " ").replace(/^\u200b|\n+$/g, "") : "");
}

/** What a field holds, as it may be shown. @param {Element} element */
function shownValue(element) {
  // An editor's unseen field holds scraps. Its text is on the page.
  const value = drawingOf(element) ? "" : rawValue(element);
  return value && isPassword(element) ? MASK : value;
}

/** @param {Element} element @returns {boolean | "mixed" | null} null if it cannot be checked */
function checkedState(element) {
  if (element instanceof HTMLInputElement && /^(checkbox|radio)$/.test(element.type)) {
    return element.indeterminate ? "mixed" : element.checked;
  }
  const declared = element.getAttribute("aria-checked") ?? element.getAttribute("aria-pressed");
  if (declared === null) return /checkbox|radio|switch/.test(ownRole(element)) ? false : null;
  return declared === "mixed" ? declared : declared === "true";
}

/** A control as errors name it. @param {Element} element */
function brief(element) {
  const name = nameOf(element);
  return `${roleOf(element) || element.localName} ${JSON.stringify(name.length > 80 ? name.slice(0, 80).replace(/\S*$/, "…") : name)}`;
}
