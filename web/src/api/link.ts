// The tab's one WebSocket. It reconnects by itself, and starts every watch again when it does.

import { effect, signal } from "@preact/signals";
import { signInKey } from "./credential";
import type { Api } from "./types";

const PROTOCOL_VERSION = 3;
const REVOKED = 4401;
const PING_EVERY_MS = 5000;
const PATIENCE_MS = 10_000;
/** After sleep the link is most likely dead, and a new one is cheap. */
const PATIENCE_ON_WAKING_MS = 2000;
const MAX_BACKOFF_MS = 3000;
const RETRY_FAILED_MS = 2000;

type Commands = Api["WebCommands"];
export type Request<Tag extends keyof Commands> = Commands[Tag]["request"];
export type Reply<Tag extends keyof Commands> = Commands[Tag]["reply"];

export interface Watcher<Tag extends keyof Commands> {
  /** Called for each connection, so that it can say where to resume. */
  request: () => Request<Tag>;
  /** `isFirst` marks the first reply on each connection. */
  onReply: (reply: Reply<Tag>, isFirst: boolean) => void;
  /** The hub ended the watch. It is tried again on the next connection. */
  onFailure?: (message: string) => void;
  /** Tries again soon after a failure too, as its cause may pass: a configuration that is being saved, say. */
  persists?: boolean;
}

interface Frame {
  _tag: string;
  requestId?: string;
  message?: string;
  protocolVersion?: number;
}

interface Watch {
  start: () => void;
  hear: (frame: Frame) => void;
}

export type Connection = "connecting" | "live" | "reconnecting" | "outdated";
export const connection = signal<Connection>("connecting");
/** Counts the connections after the first, for whatever must be read again after a gap. */
export const reconnections = signal(0);

const watches = new Map<string, Watch>();
let socket: WebSocket | undefined;
let lastRequestId = 0;
let failures = 0;
let retry: number | undefined;
let deadline: number | undefined;

/** Runs a command of the hub until the function that it returns is called. */
export function watch<Tag extends keyof Commands>(tag: Tag, watcher: Watcher<Tag>): () => void {
  const requestId = String(++lastRequestId);
  let isFirst = true;
  let again: number | undefined;
  const start = (): void => {
    clearTimeout(again);
    isFirst = true;
    send({ ...watcher.request(), _tag: tag, requestId });
  };
  const hear = (frame: Frame): void => {
    if (frame._tag === "CommandFailed") {
      if (watcher.persists) again = setTimeout(start, RETRY_FAILED_MS);
      watcher.onFailure?.(frame.message ?? "");
    } else watcher.onReply(frame as Reply<Tag>, isFirst);
    isFirst = false;
  };
  watches.set(requestId, { start, hear });
  if (connection.peek() === "live") start();
  return () => {
    clearTimeout(again);
    watches.delete(requestId);
    send({ _tag: "Unwatch", requestId });
  };
}

/** Keeps the link open for as long as this browser is signed in. */
export function keepLinked(): void {
  effect(() => {
    if (signInKey.value) connect();
    return hangUp;
  });
  setInterval(() => ping(PATIENCE_MS), PING_EVERY_MS);
  document.addEventListener("visibilitychange", wake);
  addEventListener("online", wake);
  addEventListener("offline", wake);
}

function wake(): void {
  if (document.hidden || !signInKey.peek() || connection.peek() === "outdated") return;
  if (connection.peek() === "live") ping(PATIENCE_ON_WAKING_MS);
  else connect();
}

function connect(): void {
  hangUp();
  const opened = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/web`, [
    "radian",
    `key.${signInKey.peek()}`,
  ]);
  opened.onopen = () => opened.send(JSON.stringify({ _tag: "WebHello", protocolVersion: PROTOCOL_VERSION }));
  opened.onmessage = (event: MessageEvent<string>) => hear(JSON.parse(event.data));
  opened.onclose = (event) => {
    if (event.code === REVOKED) signInKey.value = null;
    else lose();
  };
  socket = opened;
  deadline = setTimeout(lose, PATIENCE_MS);
}

function hear(frame: Frame): void {
  clearTimeout(deadline);
  deadline = undefined;
  if (frame._tag === "WebWelcome" && frame.protocolVersion === PROTOCOL_VERSION) {
    if (connection.peek() === "reconnecting") reconnections.value++;
    failures = 0;
    connection.value = "live";
    for (const each of watches.values()) each.start();
  } else if (frame._tag === "WebWelcome" || frame._tag === "HandshakeRejected") {
    hangUp();
    connection.value = "outdated";
  } else {
    watches.get(frame.requestId ?? "")?.hear(frame);
  }
}

function ping(patienceMs: number): void {
  if (connection.peek() !== "live" || document.hidden || (deadline && patienceMs === PATIENCE_MS)) return;
  clearTimeout(deadline);
  deadline = setTimeout(lose, patienceMs);
  send({ _tag: "Ping" });
}

function lose(): void {
  if (connection.peek() !== "live") void checkSignIn();
  hangUp();
  connection.value = "reconnecting";
  retry = setTimeout(connect, Math.min(100 * 2 ** failures++, MAX_BACKOFF_MS));
}

/** A page is not told why an upgrade was refused, so it asks. */
async function checkSignIn(): Promise<void> {
  const key = signInKey.peek();
  const response = await fetch("/auth/me", { headers: { "x-radian-key": key ?? "" } }).catch(() => undefined);
  if (response?.status === 401 && signInKey.peek() === key) signInKey.value = null;
}

function hangUp(): void {
  clearTimeout(retry);
  clearTimeout(deadline);
  deadline = undefined;
  if (!socket) return;
  socket.onmessage = socket.onclose = null;
  socket.close();
  socket = undefined;
  if (connection.peek() === "live") connection.value = "reconnecting";
}

function send(message: Frame): void {
  if (connection.peek() === "live") socket?.send(JSON.stringify(message));
}
