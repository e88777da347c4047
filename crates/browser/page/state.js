// The state of a control, as the page tree holds it.

/** @param {Element} element @param {string} role @param {boolean} whole with every option and the whole value */
function stateOf(element, role, whole) {
  let state = "";
  const input = element instanceof HTMLInputElement ? element : null;
  if (input && role === "textbox" && input.type !== "text") state += ` type=${input.type}`;
  if (element instanceof HTMLTextAreaElement) state += " type=multiline";
  if (FIELDS.has(role)) {
    const value = shownValue(element);
    // Whole words only: half a secret would escape redaction.
    const shown = whole || value.length <= 400 ? value : `${value.slice(0, 400).replace(/\S{1,200}$/, "")}… (${value.length} characters)`;
    if (value) state += ` = ${JSON.stringify(shown)}`;
  }
  if (role === "slider") {
    const [min, max] = ["min", "max"].map((end) => element.getAttribute(end) ?? element.getAttribute(`aria-value${end}`));
    state += ` range ${min ?? 0}..${max ?? 100}`;
  }
  const checked = role === "link" ? null : checkedState(element);
  if (checked) state += checked === "mixed" ? " mixed" : role === "button" ? " pressed" : " checked";
  const details = element.localName === "summary" ? element.parentElement?.hasAttribute("open") : undefined;
  const expanded = element.getAttribute("aria-expanded") ?? details?.toString();
  if (expanded === "true") state += " expanded";
  else if (expanded && !FIELDS.has(role)) state += " collapsed";
  if (element.getAttribute("aria-selected") === "true") state += " selected";
  if (role === "link") return state + (element.getAttribute("aria-disabled") === "true" ? " disabled" : "");
  if (element.matches(":disabled, [aria-disabled=true]")) state += " disabled";
  if (element.matches("[readonly], [aria-readonly=true]")) state += " readonly";
  if (element.matches("[required], [aria-required=true]")) state += " required";
  if (element.getAttribute("aria-invalid") === "true") state += " invalid";
  const options = element instanceof HTMLSelectElement ? element.options : input?.list?.options;
  if (options) {
    const labels = [...options].map((option) => squeeze(option.label) || option.value).filter(Boolean);
    const shown = whole || labels.length <= 20 ? labels : [...labels.slice(0, 12), `… ${labels.length - 12} more`];
    state += ` options: ${shown.join(" / ")}`;
  }
  return state;
}
