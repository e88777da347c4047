import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const COMMAND_TIMEOUT_MS = 60_000;
const LOOPBACK_ONLY_CONFIG = `[browser]
args = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"]
`;

/**
 * Runs one `browse` command and gives what it printed. Rejects if the command fails.
 * @typedef {(...command: string[]) => Promise<string>} Browse
 */

/** @param {string} binary */
export async function isolatedBrowser(binary) {
  const folder = await mkdtemp(join(tmpdir(), "miniwob-"));
  await writeFile(join(folder, "autobrowse.toml"), LOOPBACK_ONLY_CONFIG);
  const { PATH, CHROME_PATH } = process.env;
  const env = { PATH, CHROME_PATH, HOME: folder, XDG_RUNTIME_DIR: folder };
  const options = { cwd: folder, env, timeout: COMMAND_TIMEOUT_MS };

  /** @type {Browse} */
  const browse = (...command) =>
    new Promise((resolve, reject) => {
      execFile(binary, ["browse", ...command], options, (error, stdout, stderr) => {
        if (error) reject(new Error(`${command.join(" ")}: ${(stdout + stderr).trim() || error.message}`));
        else resolve(stdout);
      });
    });

  async function stop() {
    try {
      await browse("stop");
    } finally {
      await rm(folder, { recursive: true, force: true, maxRetries: 5 });
    }
  }

  return { browse, stop };
}
