// An ended session's journal, written without the product's own writer.

import { join } from "node:path";
import type { Machine } from "./machine";

const NOT_CRITICAL = ["HostNotice", "PlanUpdated", "TurnFailed", "UsageReported"];

const parts = (text: string) => (text ? [{ text: { text } }] : []);

export class Journal {
  private readonly lines: string[] = [];
  private messages = 0;
  private readonly machine: Machine;
  private readonly repo: string;
  private readonly id: string;

  constructor(machine: Machine, repo: string, id: string) {
    [this.machine, this.repo, this.id] = [machine, repo, id];
    const config_snapshot = { model: { provider: "fake", model: "small" } };
    this.add("SessionCreated", { workspace: join(machine.root, repo), config_snapshot });
  }

  add(event: string, data: object) {
    const head = { schema_version: 1, session_id: this.id, seq: this.lines.length, ts: new Date() };
    this.lines.push(`${JSON.stringify({ ...head, event, critical: !NOT_CRITICAL.includes(event), data })}\n`);
    return this;
  }

  user(text: string) {
    return this.message({ user: { content: parts(text) } });
  }

  assistant(text: string, reasoning = "") {
    return this.message({ assistant: { content: parts(text), reasoning: parts(reasoning) } });
  }

  call(name: string, given: object, output = "", is_error = false, title?: string) {
    const id = `call-${this.messages}`;
    this.message({ assistant: { content: [], tool_calls: [{ id, name, arguments: given, title }] } });
    return this.message({ tool: { result: { call_id: id, content: parts(output), is_error } } });
  }

  /** Returns the session's path in the app. */
  save() {
    this.machine.write(`home/.radian/sessions/${this.id}.jsonl`, this.lines.join(""));
    return `/repos/${this.repo}/sessions/${this.id}`;
  }

  private message(message: object) {
    return this.add("MessageAppended", { index: this.messages++, message });
  }
}
