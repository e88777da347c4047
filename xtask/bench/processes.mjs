import { readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";

/**
 * A process may end at any moment, and its files with it.
 * @param {() => string} read
 */
function orEmpty(read) {
  try {
    return read();
  } catch {
    return "";
  }
}

/** @param {number} pid @param {string} file @param {string} field */
function numberIn(pid, file, field) {
  const text = orEmpty(() => readFileSync(`/proc/${pid}/${file}`, "utf8"));
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(text)?.[1] ?? 0);
}

/** @param {number} pid */
export const peakRssMib = (pid) => numberIn(pid, "status", "VmHWM") / 1024;

/** @param {number} pid */
export const pssMib = (pid) => numberIn(pid, "smaps_rollup", "Pss") / 1024;

/** @param {number} pid @param {string} program */
export const isRunning = (pid, program) => orEmpty(() => readlinkSync(`/proc/${pid}/exe`)) === realpathSync(program);

/**
 * The processes that work in a folder or name it, and their descendants. Daemons leave our own process tree.
 * @param {string} folder
 */
export function processesOf(folder) {
  const all = readdirSync("/proc").map(Number).filter(Number.isInteger);
  const parents = new Map(all.map((pid) => [pid, numberIn(pid, "status", "PPid")]));
  const found = new Set(
    all.filter(
      (pid) =>
        orEmpty(() => readlinkSync(`/proc/${pid}/cwd`)).startsWith(folder) ||
        orEmpty(() => readFileSync(`/proc/${pid}/cmdline`, "utf8")).includes(folder),
    ),
  );
  // Our daemon works in the root folder, and is found as its browser's parent.
  const isDaemon = (/** @type {number} */ pid) => orEmpty(() => readFileSync(`/proc/${pid}/cmdline`, "utf8")).endsWith("autobrowse\0daemon\0");
  for (const pid of [...found]) if (isDaemon(parents.get(pid) ?? 0)) found.add(parents.get(pid) ?? 0);
  for (const parent of found) for (const pid of all) if (parents.get(pid) === parent) found.add(pid);
  return [...found];
}
