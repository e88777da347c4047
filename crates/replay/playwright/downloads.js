// Tells a file from the page that a site sends in its place.

import { open, rm } from "node:fs/promises";
import { basename, extname } from "node:path";

const SNIFFED_BYTES = 1 << 20;
const PAGE = /^\s*(<\?xml[^>]*>\s*|<!--(?:(?!-->).)*-->\s*)*<(!doctype\s+html|html|head|body)[\s>]/is;
const PASSWORD = /<input\b[^>]*\stype\s*=\s*["']?password/i;
/** The kinds of file that may be HTML. Many sites export a table for Excel or Word that way. */
const MAY_BE_HTML = /^(\.(html?|xhtml|xls|doc|txt))?$/i;

/** Removes the file and fails if it is a sign-in page, or any page under the name of another kind of file. @param {string} path */
export async function requireNoPage(path) {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(SNIFFED_BYTES)).finally(() => file.close());
  const start = buffer.toString("utf8", 0, bytesRead);
  if (!PAGE.test(start) || (!PASSWORD.test(start) && MAY_BE_HTML.test(extname(path)))) return;
  await rm(path);
  throw new Error(`the site sent ${PASSWORD.test(start) ? "its sign-in page" : "a web page"} in the place of ${basename(path)}`);
}
