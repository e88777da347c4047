// Reads targets and rules as a program writes them, into what the page script takes. It follows `target` and `extract` of the core crate.

const OWN_PARTS = ["role", "name", "label", "text", "words", "css", "xpath", "row", "column"];

/** The quoted text at the start, and what follows it. A quote closes only at the end of a word. @param {string} text */
function quotedPrefix(text) {
  const mark = text[0];
  if (mark !== '"' && mark !== "'") return null;
  let [content, backslashes] = ["", 0];
  for (let index = 1; index < text.length; index++) {
    if (text[index] === mark) {
      content = content.slice(0, content.length - Math.ceil(backslashes / 2));
      if (backslashes % 2 === 0 && !/\S/.test(text[index + 1] ?? "")) return { content, after: text.slice(index + 1) };
    }
    backslashes = text[index] === "\\" ? backslashes + 1 : 0;
    content += text[index];
  }
  return null;
}

/** @param {string} text */
function unquote(text) {
  const quoted = quotedPrefix(text.trim());
  return quoted && !quoted.after ? quoted.content : text.trim();
}

/** Splits at each `>>` that is outside quotes and has something after it. @param {string} text @returns {string[]} */
function splitScopes(text) {
  const sign = text.indexOf("=");
  const quoted = sign >= 0 && !text.slice(0, sign).includes(">>") ? quotedPrefix(text.slice(sign + 1)) : null;
  const separator = text.startsWith("row=") ? ">>" : " >> ";
  const at = text.indexOf(separator, quoted ? text.length - quoted.after.length : 0);
  const rest = at < 0 ? "" : text.slice(at + separator.length).trim();
  return rest ? [text.slice(0, at).trim(), ...splitScopes(rest)] : [text];
}

/** @param {string} text @param {string[]} roles @returns {Query} */
function readPart(text, roles) {
  if (/^($|@|\[\d|(ref=)?e\d+$)/.test(text)) throw new Error(`${JSON.stringify(text)} is not a target that a program can use`);
  if (/^\(?\//.test(text)) return { xpath: text };
  const [, written, value] = /^(\p{L}*)=(.*)$/su.exec(text) ?? [];
  if (written === undefined) return { css: text };
  const kind = written.toLowerCase();
  if (/^(css|xpath|label|text)$/.test(kind)) return { [kind === "text" ? "words" : kind]: unquote(value) };
  if (!roles.includes(kind)) throw new Error(`${JSON.stringify(text)} is not a target: there is no role \`${kind}\``);
  return { role: kind, name: unquote(value) };
}

/** @param {any} target a text or an object @param {string[]} roles @returns {Query} */
export function readTarget(target, roles) {
  if (typeof target !== "string") {
    const parts = Object.keys(target ?? {}).filter((part) => part !== "within" && part !== "nth");
    if (!parts.length || parts.some((part) => !OWN_PARTS.includes(part))) throw new Error(`${JSON.stringify(target)} is not a target`);
    return target.within === undefined ? target : { ...target, within: readTarget(target.within, roles) };
  }
  if (target.trim().startsWith("{")) return readTarget(JSON.parse(target), roles);
  const scopes = splitScopes(target.trim());
  const query = readPart(scopes.pop() ?? "", roles);
  if (scopes.at(-1)?.startsWith("row=")) query.row = unquote(scopes.pop()?.slice(4) ?? "");
  if (scopes.length) query.within = readTarget(scopes.join(" >> "), roles);
  return query;
}

/** @param {import("../../skill/skill").Rule} rule @returns {Rule} */
export function readRule(rule) {
  if (typeof rule !== "string") {
    if (typeof rule?.column !== "string") throw new Error(`${JSON.stringify(rule)} is not a rule: write CSS as text, or { column }`);
    return { selector: rule.column, read: { kind: "column" } };
  }
  const text = rule.trim();
  if (text.startsWith("@")) return { selector: "", read: { kind: "attribute", name: text.slice(1) } };
  const [, selector = text, kind = "text", name] = /^(.*)::(?:(text|href|html|value|self|column)|attr\((.*)\))$/s.exec(text) ?? [];
  return { selector: selector.trim(), read: name === undefined ? { kind: kind === "self" ? "template" : kind } : { kind: "attribute", name } };
}

/** A target or a condition, for a message. @param {unknown} value */
export function spelled(value) {
  return JSON.stringify(value, (_, part) => (typeof part?.pattern === "string" ? `/${part.pattern}/${part.flags}` : part));
}
