import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/**
 * Starts an MCP server in the sandbox, and gives a function that calls its tools.
 * @param {import("./sandbox.mjs").Sandbox} sandbox
 * @param {string} command
 * @param {string[]} args
 */
export async function connectMcp(sandbox, command, args) {
  const client = new Client({ name: "bench", version: "1" });
  sandbox.onClose(() => client.close());
  await client.connect(new StdioClientTransport({ command, args, cwd: sandbox.folder, env: sandbox.env }));

  /** @param {string} name @param {Record<string, unknown>} input */
  return async (name, input) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    const text = /** @type {{text?: string}[]} */ (content).map((block) => block.text).join("\n");
    if (isError) throw new Error(`${name}: ${text}`);
    return text;
  };
}
