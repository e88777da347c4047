// A skill's inputs and secrets, and the placeholders that stand for them.

import { existsSync, realpathSync, statSync } from "node:fs";
import { convertDate, dateFrom } from "./dates.js";
import { keyOf, readNumber } from "./text.js";

/**
 * What export.rs writes about each skill.
 * @typedef {object} Skill
 * @property {string} name
 * @property {string | null} url
 * @property {Record<string, {optional?: boolean, default?: string, file?: boolean, secret?: {env: string, domains: string[]}}>} inputs
 * @property {unknown} shape
 * @property {{url?: string, text?: string, js?: string}[]} checks
 * @property {boolean} readsOnly
 * @property {boolean} opensTabs whether any of its actions may open a tab
 * @property {string[]} harmless requests and targets that make no writes
 * @property {string[] | null} writes the requests that certification saw as writes
 * @property {{rows: number, controls: string[]}[]} listEnds how its lists ended in certification, where they had no pager
 * @property {[number, number]} lines the first and last of its program, in the exported file
 */

const PLACEHOLDER = /\{\{([^{}]+)\}\}/g;
const now = new Date();
export const TODAY = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
const UNIQUE = now.getTime().toString(36);

/** Reads `--name=value` and `--name value`. @param {string[]} words */
export function readArguments(words) {
  /** @type {Record<string, string>} */
  const given = {};
  for (let index = 0; index < words.length; index++) {
    const [, name, attached] = /^--([^=]+)(?:=(.*))?$/s.exec(words[index]) ?? [];
    const value = attached ?? words[++index];
    if (!name || value === undefined) throw new Error("give each input as --NAME=VALUE");
    given[name] = value;
  }
  return given;
}

/** @template T @param {Record<string, T>} values @param {string} name */
export function named(values, name) {
  return Object.entries(values).find(([known]) => keyOf(known) === keyOf(name))?.[1];
}

/** @param {string} name */
function builtIn(name) {
  if (/^unique$/i.test(name)) return UNIQUE;
  return /^today($|[ +|-])/i.test(name) ? dateFrom(name, TODAY) : undefined;
}

/** In one pass: a value is never read as a template. @param {string} text @param {(name: string, at: number) => string | undefined} valueOf */
function substitute(text, valueOf) {
  return text.replace(PLACEHOLDER, (whole, name, at) => valueOf(name.trim(), at) ?? whole);
}

/** An http or https address. One without a scheme gets https, or http on this machine. @param {string} text */
export function webUrl(text) {
  const address = text.trim();
  const hasScheme = /^[a-z][a-z0-9+.-]*:(?!\d)/i.test(address);
  const isLoopback = /^(([^/:]+\.)?localhost|127(\.\d+){3}|\[::1\])([:/?#]|$)/i.test(address);
  const whole = hasScheme ? address : `${isLoopback ? "http" : "https"}://${address}`;
  return /^https?:/i.test(whole) && !/^[/.]/.test(address) && URL.canParse(whole) ? new URL(whole) : null;
}

/** The skill's secrets: as given, or else from the environment. @param {Skill} skill @param {Record<string, string>} given */
export function secretsOf(skill, given) {
  const declared = Object.entries(skill.inputs).flatMap(([name, { secret, optional }]) => (secret ? [{ name, optional, ...secret }] : []));
  const entries = declared.map(({ name, optional, env, domains }) => {
    const value = named(given, name) || process.env[`AUTOBROWSE_${name.toUpperCase()}`] || process.env[env] || "";
    if (!value && !optional) throw new Error(`the secret \`${name}\` is missing. Set ${env} in the environment`);
    return /** @type {const} */ ([name, { value, domains }]);
  });
  return Object.fromEntries(entries);
}

export class Values {
  /** @type {Record<string, string>} */
  inputs = {};

  /** @param {Skill} skill @param {Record<string, string>} given @param {string | undefined} playground the practice site's address */
  constructor(skill, given, playground) {
    const unknown = Object.keys(given).find((name) => !named(skill.inputs, name));
    if (unknown) throw new Error(`\`${unknown}\` is not an input of ${skill.name}, which takes ${Object.keys(skill.inputs).join(", ") || "none"}`);
    if (!playground && skill.url?.includes("{{playground}}")) throw new Error("set AUTOBROWSE_PLAYGROUND to the address of `autobrowse playground`");
    for (const [name, { optional, default: usual, file, secret }] of Object.entries(skill.inputs)) {
      if (secret) continue;
      const written = named(given, name) ?? usual ?? "";
      const value = written.trim() && substitute(written, builtIn);
      if (!value && !optional) throw new Error(`the input \`${name}\` is missing or empty. Give it as --${name}=VALUE`);
      if (value && file && !(existsSync(value) && statSync(value).isFile())) throw new Error(`the input \`${name}\` must name a file, and there is none at ${value}`);
      this.inputs[name] = value && file ? realpathSync(value) : value;
    }
    this.playground = playground;
    this.secrets = secretsOf(skill, given);
    this.base = skill.url === null ? null : webUrl(this.fillUrl(skill.url));
  }

  /** @param {string} name */
  get(name) {
    return name === "playground" ? this.playground : (named(this.inputs, name) ?? builtIn(name));
  }

  /** @param {string} template */
  fill(template) {
    return substitute(template, (name) => this.get(name));
  }

  /** Encodes each value, except one that the address begins with. @param {string} template */
  fillUrl(template) {
    const encode = (/** @type {string} */ value) => encodeURIComponent(value).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
    return substitute(template, (name, at) => {
      const value = this.get(name);
      return value === undefined || at === 0 ? value : encode(value);
    });
  }

  /** The functions of the API that need no page. @param {string} name @param {string[]} args @param {string} language the open page's */
  helper(name, [text, from, to, ...tags], language) {
    // An input is in its author's language, which nobody knows.
    const languageOfText = Object.values(this.inputs).includes(text) ? "" : language;
    const [readIn, writtenIn] = tags.map((tag) => (tag === "page" ? language : tag));
    switch (name) {
      case "url":
        if (!URL.canParse(text, this.base?.href)) throw new Error(`${JSON.stringify(text)} is no address`);
        return new URL(text, this.base?.href).href;
      case "number":
        return readNumber(text, languageOfText);
      case "date":
        return convertDate(text, { format: from, language: readIn || languageOfText }, { format: to, language: writtenIn });
      case "expand":
        return this.fill(text);
    }
  }
}
