// Calls to the public API. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, storedKey } from "./key.js";

/** A refusal, with the fields of its problem document. */
export class Problem extends Error {
  constructor(document) {
    super(document.detail);
    this.code = document.code;
    this.rows = document.rows ?? [];
  }
}

export function address(path, query = {}) {
  const url = new URL(`v1/${path}`, document.baseURI);
  url.search = new URLSearchParams(query);
  return url.href;
}

async function send(path, { query, json, file, method, headers = {}, signal } = {}) {
  const body = file ?? JSON.stringify(json);
  const type = body && { "Content-Type": file ? "text/csv" : "application/json" };
  for (;;) {
    const key = storedKey();
    const response = await fetch(address(path, query), {
      method: method ?? (body ? "POST" : "GET"),
      headers: { ...headers, ...type, ...(key && { Authorization: `Bearer ${key}` }) },
      body,
      signal,
    }).catch((error) => {
      throw signal?.aborted ? error : new Problem({ detail: "The server can't be reached." });
    });
    if (response.ok) return response;
    if (response.status === 401 && (key !== storedKey() || (await askForKey()))) continue;
    throw new Problem(
      await response.json().catch(() => ({ detail: `The server answered ${response.status}.` })),
    );
  }
}

export async function call(path, options) {
  const response = await send(path, options);
  return response.status === 204 ? null : response.json();
}

/** The data of each server-sent event. EventSource would do, but it can't send a key. */
export async function* events(path, options) {
  const reader = (await send(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
