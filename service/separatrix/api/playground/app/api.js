// Calls to the public API. Paths are relative, so the page also works under a proxy's prefix.

import { html } from "./dom.js";
import { obtainKey, storedKey } from "./key.js";
import { inPageWords } from "./wording.js";

/** A refusal, with the fields of its problem document. */
export class Problem extends Error {
  constructor({ code, detail, rows = [], status }) {
    super(inPageWords(detail));
    Object.assign(this, { code, rows });
    /** Whether the same request may succeed in a moment. */
    this.isPassing = code === "unreachable" || [502, 503, 504].includes(status);
  }
}

const UNREACHABLE = { code: "unreachable", detail: "The server can't be reached." };
const FILE_CHANGED = {
  detail: "The file has changed or moved since it was opened. Choose it again.",
};
const NO_KEY = {
  code: "unauthorized",
  detail: "This server needs an API key. Press Key to give one.",
};

export function address(path, query = {}) {
  const url = new URL(`v1/${path}`, document.baseURI);
  const asText = (value) => (Array.isArray(value) ? JSON.stringify(value) : value);
  url.search = new URLSearchParams(
    Object.entries(query).map(([name, value]) => [name, asText(value)]),
  );
  return url.href;
}

export const modelPath = (id, part) => `models/${encodeURIComponent(id)}${part ? `/${part}` : ""}`;

/**
 * A file goes as a form, so that the server tells its format from its content. It is read first
 * because of what fetch does if it changed on disk: Chromium reports a network failure, and
 * Firefox sends the new bytes under the old length.
 */
async function asForm(file) {
  const form = new FormData();
  const content = await new Response(file.stream()).blob().catch(() => {
    throw new Problem(FILE_CHANGED);
  });
  form.append("file", content, file.name);
  return form;
}

async function send(path, { query, json, file, method, headers, signal } = {}, read) {
  const body = file ? await asForm(file) : JSON.stringify(json);
  const lost = (error) => {
    throw error.name === "AbortError" && signal?.aborted ? error : new Problem(UNREACHABLE);
  };
  for (;;) {
    const key = storedKey();
    const response = await fetch(address(path, query), {
      method: method ?? (body ? "POST" : "GET"),
      headers: {
        ...headers,
        ...(json && { "Content-Type": "application/json" }),
        ...(key && { Authorization: `Bearer ${key}` }),
      },
      body,
      signal,
    }).catch(lost);
    const { ok, status } = response;
    if (ok) return status === 204 ? null : read(response).catch(lost);
    if (status !== 401) {
      const unexplained = { status, detail: `The server answered ${status}.` };
      throw new Problem({ ...unexplained, ...(await response.json().catch(() => null)) });
    }
    if (key === storedKey() && !(await obtainKey())) throw new Problem(NO_KEY);
  }
}

export const call = (path, options) => send(path, options, (response) => response.json());

/** Saves a reply as a file, and returns its warnings. A plain link can't send a key. */
export async function download(name, path, options) {
  const read = async (response) => [await response.blob(), response.headers];
  const [content, headers] = await send(path, options, read);
  const href = URL.createObjectURL(content);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return JSON.parse(headers.get("Separatrix-Warnings") ?? "[]").map(inPageWords);
}
