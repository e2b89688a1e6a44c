// Calls to the hub. Each is repeated until it is answered, and a write still applies only once.

import { effect } from "@preact/signals";
import { signInKey } from "./credential";
import { connection } from "./link";
import type { paths } from "./schema";

const MAX_BACKOFF_MS = 3000;
const PROXY_FAILURES = [502, 503, 504];

type Json<Message> = Message extends { content: { "application/json": infer Body } } ? Body : undefined;
type PathsWith<Method extends "get" | "post"> = {
  [Path in keyof paths]: paths[Path][Method] extends object ? Path : never;
}[keyof paths];
type Params<Operation> = Operation extends { parameters: { path?: infer InPath; query?: infer InQuery } }
  ? (InPath extends object ? InPath : object) & (InQuery extends object ? InQuery : object)
  : never;
type Body<Operation> = Operation extends { requestBody?: infer Message } ? Json<Message> : never;
type Answer<Operation> = Operation extends { responses: infer All }
  ? Json<All[(200 | 204) & keyof All]>
  : never;

/** What a `GET` answers, for the types that the description does not name. */
export type Got<Path extends PathsWith<"get">> = Answer<paths[Path]["get"]>;
export type Sent<Path extends PathsWith<"post">> = Body<paths[Path]["post"]>;
export type Posted<Path extends PathsWith<"post">> = Answer<paths[Path]["post"]>;

/** A refusal, in the hub's own words. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const writes = new Map<string, Promise<unknown>>();
let linkLost = new AbortController();

// A request on a connection that died in the phone's sleep would hang for minutes.
effect(() => {
  if (connection.value !== "reconnecting") return;
  linkLost.abort();
  linkLost = new AbortController();
});

addEventListener("beforeunload", (event) => {
  if (writes.size > 0 && connection.peek() === "reconnecting") event.preventDefault();
});

/** `params` fills the path's `{names}`, and the rest of them go in the query. */
export function get<Path extends PathsWith<"get">>(
  path: Path,
  params?: Params<paths[Path]["get"]>,
  signal?: AbortSignal,
): Promise<Got<Path>> {
  return call(urlOf(path, params), {}, signal);
}

/** A write that is the same as one still under way is taken for a second tap, and joins it. */
export function post<Path extends PathsWith<"post">>(
  path: Path,
  params?: Params<paths[Path]["post"]>,
  body?: Body<paths[Path]["post"]>,
): Promise<Answer<paths[Path]["post"]>> {
  const [url, json] = [urlOf(path, params), JSON.stringify(body ?? {})];
  const headers = { "content-type": "application/json", "idempotency-key": randomKey() };
  const write =
    writes.get(url + json) ??
    call(url, { method: "POST", headers, body: json }).finally(() => writes.delete(url + json));
  writes.set(url + json, write);
  return write as Promise<Answer<paths[Path]["post"]>>;
}

export async function writesAnswered(): Promise<void> {
  while (writes.size > 0) await Promise.allSettled(writes.values());
}

async function call<T>(url: string, init: RequestInit, unwanted?: AbortSignal): Promise<T> {
  for (let tries = 0; ; tries++) {
    const key = signInKey.peek();
    const answer = await tryOnce(url, {
      ...init,
      headers: { ...init.headers, "x-radian-key": key ?? "" },
      signal: unwanted ? AbortSignal.any([unwanted, linkLost.signal]) : linkLost.signal,
    });
    unwanted?.throwIfAborted();
    if (answer) {
      const { status, body } = answer;
      if (status < 300) return body as T;
      if (status === 401 && !url.startsWith("/auth/link") && signInKey.peek() === key) signInKey.value = null;
      throw new ApiError(
        status,
        body?.error ?? body?.text ?? `The request was refused with status ${status}.`,
      );
    }
    await new Promise((resume) => setTimeout(resume, Math.min(200 * 2 ** tries, MAX_BACKOFF_MS)));
  }
}

/** Nothing if the hub was not reached, or its answer was lost. */
async function tryOnce(
  url: string,
  init: RequestInit,
): Promise<{ status: number; body?: { error?: string; text?: string } } | undefined> {
  try {
    const response = await fetch(url, init);
    const { status } = response;
    if (response.headers.get("content-type") === "application/json")
      return { status, body: await response.json() };
    return PROXY_FAILURES.includes(status) ? undefined : { status };
  } catch {
    return undefined;
  }
}

function urlOf(template: string, params: object = {}): string {
  const query = new URLSearchParams();
  let path = template;
  for (const [name, value] of Object.entries(params)) {
    if (path.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(value));
    else if (value !== undefined) query.set(name, value);
  }
  return query.size > 0 ? `${path}?${query}` : path;
}

/** `crypto.randomUUID` is missing on a plain-HTTP LAN address. */
function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
