/** @typedef {{name: string, ref: string}} Control */

/**
 * The groups of a pattern that has to match.
 * @param {string} text
 * @param {RegExp} pattern
 */
export function capture(text, pattern) {
  const match = pattern.exec(text);
  if (!match) throw new Error(`expected ${pattern} in: ${text}`);
  return match.slice(1);
}

/** @param {string} text */
export function quoted(text) {
  return [...text.matchAll(/"([^"]*)"/g)].map((match) => match[1]);
}

/**
 * @param {string} output
 * @param {string} role
 * @returns {Control[]}
 */
export function controls(output, role) {
  // A name may hold quotes, so it ends at the quote before the ref.
  const pattern = new RegExp(`\\b${role} (?:"((?:(?!@e\\d).)*?)" )?(@e\\d+)`, "g");
  return [...output.matchAll(pattern)].map(([, name = "", ref]) => ({ name, ref }));
}

/**
 * The ref of the first control with this role, or with this role and name.
 * @param {string} output
 * @param {string} role
 * @param {string} [name]
 */
export function refOf(output, role, name) {
  return refAt(controls(output, role).filter((control) => name === undefined || control.name === name), 0, output);
}

/**
 * @param {Control[]} candidates
 * @param {number} index
 * @param {string} output Where the candidates came from, for the error.
 */
export function refAt(candidates, index, output) {
  const control = candidates.at(index);
  if (!control) throw new Error(`the wanted control is not in: ${output}`);
  return control.ref;
}

/**
 * @param {string} output
 * @param {string} marker
 */
export function textAfter(output, marker) {
  const start = output.indexOf(marker);
  if (start < 0) throw new Error(`expected ${JSON.stringify(marker)} in: ${output}`);
  return output.slice(start + marker.length);
}
