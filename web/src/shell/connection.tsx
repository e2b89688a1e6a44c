import type { VNode } from "preact";
import { type Connection, connection } from "../api/link";

const WORDS: Record<Connection, string> = {
  connecting: "Connecting",
  live: "Live",
  reconnecting: "Reconnecting",
  outdated: "Reload to update",
};

export function ConnectionState(): VNode {
  return (
    <span class={`connection ${connection.value}`} role="status" aria-label="Connection">
      {WORDS[connection.value]}
    </span>
  );
}
