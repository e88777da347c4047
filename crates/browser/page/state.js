// A control with its state, as the page tree holds it.

/**
 * `shows`: its name is its visible text. `length` and `more_options` say how much was left out.
 * @typedef {{role: string, name: string, ref: number, shows?: boolean, type?: string, value?: string, length?: number,
 *   range?: string[], states?: string[], options?: string[], more_options?: number, scrolled?: number}} Control
 */

const LONGEST_VALUE = 400;

/** @param {Element} element @param {string} role */
function statesOf(element, role) {
  const states = [];
  const checked = role === "link" ? null : checkedState(element);
  if (checked) states.push(checked === "mixed" ? "mixed" : role === "button" ? "pressed" : "checked");
  const details = element.localName === "summary" ? element.parentElement?.hasAttribute("open") : undefined;
  const expanded = element.getAttribute("aria-expanded") ?? details?.toString();
  if (expanded === "true") states.push("expanded");
  else if (expanded && !FIELDS.has(role)) states.push("collapsed");
  if (element.getAttribute("aria-selected") === "true") states.push("selected");
  if (role === "link") return element.getAttribute("aria-disabled") === "true" ? [...states, "disabled"] : states;
  if (element.matches(":disabled, [aria-disabled=true]")) states.push("disabled");
  if (element.matches("[readonly], [aria-readonly=true]")) states.push("readonly");
  if (element.matches("[required], [aria-required=true]")) states.push("required");
  if (element.getAttribute("aria-invalid") === "true") states.push("invalid");
  return states;
}

/** @param {Element} element @param {string} role @param {string} name @param {boolean} whole with every option and the whole value */
function controlOf(element, role, name, whole) {
  /** @type {Control} */
  const control = { role, name, ref: refFor(element, name) };
  const states = statesOf(element, role);
  if (states.length) control.states = states;
  if (!FIELDS.has(role)) return control;
  const input = element instanceof HTMLInputElement ? element : null;
  if (input && role === "textbox" && input.type !== "text") control.type = input.type;
  if (element instanceof HTMLTextAreaElement) control.type = "multiline";
  const value = shownValue(element);
  if (value) control.value = value;
  // Whole words only: half a secret would escape redaction.
  if (!whole && value.length > LONGEST_VALUE) Object.assign(control, { value: value.slice(0, LONGEST_VALUE).replace(/\S{1,200}$/, ""), length: value.length });
  const limit = (/** @type {string} */ end) => element.getAttribute(end) ?? element.getAttribute(`aria-value${end}`);
  if (role === "slider") control.range = [limit("min") ?? "0", limit("max") ?? "100"];
  const options = element instanceof HTMLSelectElement ? element.options : input?.list?.options;
  if (options) {
    const labels = [...options].map((option) => squeeze(option.label) || option.value).filter(Boolean);
    control.options = whole || labels.length <= 20 ? labels : labels.slice(0, 12);
    control.more_options = labels.length - control.options.length;
  }
  return control;
}
