import { LoaderCircle } from "lucide";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Markdown } from "../../ui/markdown";
import { type Call, callOf } from "./call";
import { linesOf } from "./compare";
import { EditLines } from "./edits";
import { Fold } from "./fold";
import { Output } from "./output";
import type { Surroundings } from "./row";
import type { Entry } from "./store";

const MAX_SUBJECT_CHARS = 300;
const SETBACKS = {
  failed: <span class="danger toned">Failed</span>,
  denied: <span>Denied</span>,
  cancelled: <span>Stopped</span>,
  done: null,
};

interface Props extends Surroundings {
  entries: Entry[];
  startsOpen: boolean;
}

export function ToolCall({ entries, startsOpen, isLive, waitingCall, root }: Props): VNode {
  const call = useMemo(() => callOf(entries, root), [entries, root]);
  const lines = useMemo(() => linesOf(call.edits), [call]);
  const isWaiting = !call.ending && (call.id === waitingCall || (call.kind === "question" && isLive));
  const isAnswered = call.kind === "question" && call.ending === "done";
  const isRunning = !call.ending && isLive && !isWaiting;
  const [added, removed] = ["+", "-"].map((sign) => lines.filter((line) => line.startsWith(sign)).length);
  const line = (
    <>
      <b>{call.verb}</b> <Subject {...call} /> {added ? <span class="success toned">+{added} </span> : null}
      {removed ? <span class="danger toned">−{removed} </span> : null}
      {call.ending && SETBACKS[call.ending]}
      {isWaiting && <span class="attention toned">Waiting</span>}
      {isRunning && <span class="unseen">Running</span>}
    </>
  );
  return (
    <Fold
      icon={isRunning ? LoaderCircle : call.icon}
      spins={isRunning}
      line={line}
      startsOpen={startsOpen || isAnswered}
    >
      <Details call={call} lines={lines} />
    </Fold>
  );
}

function Subject({ kind, subject }: Call): VNode {
  const text = subject.slice(0, MAX_SUBJECT_CHARS);
  if (kind === "command") return <code class="clipped">{text}</code>;
  // Of a long path, it is the start that gives way.
  return kind === "file" ? (
    <span class="clipped path">
      <bdi>{text}</bdi>
    </span>
  ) : (
    <span class="clipped">{text}</span>
  );
}

function Details({ call, lines }: { call: Call; lines: string[] }): VNode {
  const { kind, subject, input, output, ending } = call;
  const said = ending === "denied" || ending === "cancelled" ? "" : output.trim() && output;
  if (kind === "subagent" || kind === "question") {
    const prompt = typeof input.prompt === "string" ? input.prompt : undefined;
    return (
      <>
        {(prompt || !said) && <p class="tool-prompt">{prompt ?? subject}</p>}
        {said && <Markdown text={said} />}
      </>
    );
  }
  const hasInput = kind === "other" && Object.keys(input).length > 0;
  return (
    <div class="tool-details">
      <Output
        text={kind === "command" ? `$ ${subject}` : hasInput ? JSON.stringify(input, null, 2) : subject}
      />
      {lines.length > 0 && <EditLines lines={lines} path={subject} />}
      {said && <Output text={said} fromEnd={kind === "command"} />}
    </div>
  );
}
