// What a tool call is, from its entries. A session's calls have the journal's names, and a worker's have ACP's kinds.

import {
  Bot,
  FilePen,
  FilePlus,
  FileText,
  Folder,
  FolderSearch,
  Globe,
  type IconNode,
  MessageCircleQuestion,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide";
import type { Entry } from "./store";

export interface Edit {
  path: string;
  old: string;
  new: string;
}

export interface Call {
  id?: string;
  kind: "command" | "file" | "subagent" | "question" | "other";
  icon: IconNode;
  verb: string;
  subject: string;
  input: Record<string, unknown>;
  edits: Edit[];
  output: string;
  /** Undefined while it is open. */
  ending?: "done" | "failed" | "denied" | "cancelled";
}

const TOOLS = new Map<string, [Call["kind"], IconNode, string]>([
  ["shell", ["command", SquareTerminal, "Run"]],
  ["execute", ["command", SquareTerminal, "Run"]],
  ["read", ["file", FileText, "Read"]],
  ["write", ["file", FilePlus, "Write"]],
  ["patch", ["file", FilePen, "Edit"]],
  ["edit", ["file", FilePen, "Edit"]],
  ["grep", ["other", Search, "Search"]],
  ["search", ["other", Search, "Search"]],
  ["glob", ["other", FolderSearch, "Find"]],
  ["list", ["file", Folder, "List"]],
  ["fetch", ["other", Globe, "Fetch"]],
  ["ask_user", ["question", MessageCircleQuestion, "Ask"]],
  ["subagent", ["subagent", Bot, "Subagent"]],
]);

/** As Codex names what it reads or lists. */
const QUOTED_PATH = /^(?:file|files in) '(.*)'$/;
const EDITORS = ["write", "patch", "edit"];
/** Claude Code fences what its tools print, and OpenCode puts tags around what a subagent says. */
const FENCED = /^(`{3,})\w*\n(.*)\n\1\s*$/s;
const TAGGED = /^<task .*\n<task_result>\n([\s\S]*)\n<\/task_result>\n<\/task>\s*$/;

export function callOf(entries: Entry[], root?: string | RegExp): Call {
  const head = entries.find((entry) => entry.kind === "tool_call");
  const result = entries.find((entry) => entry.kind === "tool_result");
  const { name = "", call_id: id, status, arguments: given } = (head ?? result)?.tool ?? {};
  const input = isRecord(given) ? given : {};
  const relative = (text: string): string => (root ? text.replaceAll(root, "") : text);

  const edits = (EDITORS.includes(name) ? editsOf(input) : []).map((edit) => ({
    ...edit,
    path: relative(edit.path).replace(/^\.\//, ""),
  }));
  const isNewFile = edits.length === 1 && !edits[0]?.old;
  // A journal's text starts with the tool's name, and an agent's own title often with the verb.
  const heading = status ? (head?.text ?? "") : without(`${name} `, head?.text ?? "");
  const tool = input.subagent_type
    ? "subagent"
    : isNewFile
      ? "write"
      : heading.startsWith("List files in ")
        ? "list"
        : name;
  const [kind, icon, verb] = TOOLS.get(tool) ?? ["other", Wrench, "Tool"];
  const title = without(`${verb} `, heading).replace(QUOTED_PATH, "$1");
  const paths = [...new Set(edits.map((edit) => edit.path))].join(", ");
  const pattern = name === "search" ? textAt(input, "pattern") : undefined;
  const subject =
    kind === "question" ? questionsOf(input) : kind === "command" ? without("$ ", title) : paths || pattern;

  const ending = endingOf(head, result);
  const output =
    edits.length > 0 && ending === "done" ? "" : outputOf(result, Boolean(status) && edits.length > 0);
  return { id, kind, icon, verb, subject: relative(subject || title || name), input, edits, output, ending };
}

function endingOf(head?: Entry, result?: Entry): Call["ending"] {
  const hasFailed = head ? head.result : result?.is_error;
  if (typeof hasFailed !== "boolean") return undefined;
  const code = result?.error_code;
  return code === "denied" || code === "cancelled" ? code : hasFailed ? "failed" : "done";
}

function outputOf(result: Entry | undefined, startsWithDiff: boolean): string {
  const bytes = result?.tool?.trailing_from;
  const afterDiff = (): string =>
    bytes ? new TextDecoder().decode(new TextEncoder().encode(result?.text).slice(bytes + 1)) : "";
  return (startsWithDiff ? afterDiff() : (result?.text ?? "")).replace(FENCED, "$2").replace(TAGGED, "$1");
}

export function editsOf(input: Record<string, unknown>): Edit[] {
  const items = Array.isArray(input.edits) ? input.edits.filter(isRecord) : [input];
  return items.flatMap((item) => {
    const path = textAt({ ...input, ...item }, "path", "file_path", "filePath");
    const old = textAt(item, "old", "old_string", "oldString") ?? "";
    const replacement = textAt(item, "new", "new_string", "newString", "content");
    return path !== undefined && replacement !== undefined ? { path, old, new: replacement } : [];
  });
}

/** OpenCode tells of its plan only by a call with a list of things to do. */
export function todosOf(entry: Entry): { status: string; text: string }[] | undefined {
  const given = entry.tool?.arguments;
  if (entry.result === true || !/todo/i.test(entry.text) || !isRecord(given) || !Array.isArray(given.todos))
    return undefined;
  return given.todos
    .filter(isRecord)
    .map((todo) => ({ status: textAt(todo, "status") ?? "", text: textAt(todo, "content") ?? "" }));
}

function questionsOf({ questions }: Record<string, unknown>): string {
  const asked = Array.isArray(questions) ? questions.filter(isRecord) : [];
  return asked.map((question) => textAt(question, "prompt", "question")).join(" ");
}

function textAt(record: Record<string, unknown>, ...keys: string[]): string | undefined {
  return keys.map((key) => record[key]).find((value) => typeof value === "string");
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function without(prefix: string, text: string): string {
  return text.startsWith(prefix) ? text.slice(prefix.length) : text;
}
