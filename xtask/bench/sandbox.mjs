import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { peakRssMib } from "./processes.mjs";

export const LOOPBACK_ONLY = [
  "--disable-quic",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
];
const MEMORY_POLL_MS = 20;
const WAIT_LIMIT_MS = 60_000;

/** @type {Set<Sandbox>} */
const open = new Set();

/** A temporary folder, and programs run in it with a cleared environment. */
export class Sandbox {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "bench-")));
  /** @type {Record<string, string>} */
  env = { PATH: process.env.PATH ?? "", HOME: this.folder, XDG_RUNTIME_DIR: this.folder, TMPDIR: this.folder };
  /** @type {(() => Promise<unknown>)[]} */
  #cleanups = [];

  constructor() {
    open.add(this);
  }

  /** @param {string} relative @param {string} content @param {number} [mode] */
  write(relative, content, mode) {
    const path = join(this.folder, relative);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
    return path;
  }

  /**
   * Starts a program, which is ended with the sandbox at the latest.
   * @param {string} program
   * @param {string[]} args
   */
  start(program, args) {
    const child = spawn(program, args, { cwd: this.folder, env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    this.onClose(async () => child.kill() && once(child, "exit"));
    return child;
  }

  /**
   * Runs a program to its end, and rejects if it fails. Its peak memory is sampled, since the kernel's own count
   * would include the browser; it is NaN for a program that ends before the first sample.
   * @param {string} program
   * @param {string[]} args
   */
  async run(program, args) {
    const started = performance.now();
    const child = this.start(program, args);
    let peakMib = NaN;
    const poll = setInterval(() => (peakMib = peakRssMib(child.pid ?? 0) || peakMib), MEMORY_POLL_MS);
    const ended = once(child, "exit")
      .then(([code]) => ({ code, ms: performance.now() - started }))
      .finally(() => clearInterval(poll));
    const [stdout, stderr, { code, ms }] = await Promise.all([text(child.stdout), text(child.stderr), ended]);
    const output = (stderr + stdout).slice(-800);
    if (code !== 0) throw new Error(`${basename(program)} ${args.join(" ")} exited with ${code}: ${output}`);
    return { stdout, stderr, ms, peakMib };
  }

  /** @param {() => Promise<unknown>} cleanup */
  onClose(cleanup) {
    this.#cleanups.push(cleanup);
  }

  async close() {
    open.delete(this);
    for (const cleanup of this.#cleanups.splice(0).reverse()) {
      await cleanup().catch((error) => console.error(`While cleaning up: ${error.message}`));
    }
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

export async function closeSandboxes() {
  await Promise.all([...open].map((sandbox) => sandbox.close()));
}

/** @param {string} what @param {() => unknown} holds */
export async function waitUntil(what, holds) {
  const deadline = performance.now() + WAIT_LIMIT_MS;
  while (!holds()) {
    if (performance.now() > deadline) throw new Error(`timed out waiting until ${what}`);
    await sleep(20);
  }
}
