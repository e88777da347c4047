import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

const [binaryArgument = "", peersArgument = ""] = process.argv.slice(2);

export const binary = resolve(binaryArgument);
export const peerModules = resolve(peersArgument, "node_modules");
export const repeats = countFromEnvironment("BENCH_REPEATS", 5);
/** For contests in which one round takes many seconds. */
export const fewRepeats = Math.min(repeats, 3);

/** @typedef {"full" | "same"} Browser Full Chromium, or the same executable as ours. */

/** @type {Browser[]} */
export const BROWSERS = ["full", "same"];

/** @param {Browser} browser */
export function executableOf(browser) {
  return findProgram(browser === "full" ? "chromium" : "chromium-headless-shell");
}

/** @param {string} name */
export function findProgram(name) {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  const found = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!found) throw new Error(`${name} is not on the PATH`);
  return found;
}

/** @param {string} name @param {number} usual */
export function countFromEnvironment(name, usual) {
  const count = Number(process.env[name] ?? usual);
  if (!Number.isInteger(count) || count < 1) throw new Error(`${name} must be a whole number above 0`);
  return count;
}
