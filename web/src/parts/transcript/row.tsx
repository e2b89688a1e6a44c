import { Archive, Brain, FileText, Image, Info, SquareTerminal } from "lucide";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Button } from "../../ui/button";
import { Icon } from "../../ui/icon";
import { Markdown } from "../../ui/markdown";
import { Notice } from "../../ui/notice";
import { Words } from "../../ui/words";
import { Fold } from "./fold";
import { Output } from "./output";
import { Plan, planOf } from "./plan";
import type { Block, Entry } from "./store";
import { ToolCall } from "./tool-call";

export interface Surroundings {
  /** Whether the agent may yet finish the calls that are open. */
  isLive: boolean;
  /** The `call_id` of the call that waits for the owner. */
  waitingCall?: string;
  /** The folder that the agent works in, which is left out of paths. */
  root?: string | RegExp;
}

interface Props extends Surroundings {
  block: Block;
  /** It is what a search found. */
  isFound: boolean;
  /** It is the last block, or the latest plan. */
  isCurrent: boolean;
}

/** Of a message of the owner's, which may hold a pasted log. */
const SHOWN_LINES = 20;
const SHOWN_CHARS = 1500;
const ATTACHMENT = /^\[(image|file)(?:: (.*))?\]$/;
/** A worker's note of how full its context is, which is no part of the conversation. */
const CONTEXT_NOTE = /^context \d+\/\d+/;
const ENDINGS: Record<string, string> = {
  cancelled: "The turn was stopped.",
  terminated: "The agent ended before it answered.",
  refusal: "The agent refused to go on.",
  refused: "The agent refused to go on.",
  max_tokens: "The reply was cut off at the model's limit.",
  "incomplete max_tokens": "The reply was cut off at the model's limit.",
  max_turn_requests: "The turn used up its budget of requests.",
  budget_exceeded: "The turn used up its budget of requests.",
};

export function Row(props: Props): VNode | null {
  const { block, isFound, isCurrent, isLive, waitingCall, root } = props;
  return useMemo(() => {
    const [entry] = block.entries;
    const content = entry && draw(entry, props);
    if (!content) return null;
    return (
      <div
        class={isFound ? "transcript-row found" : "transcript-row"}
        data-kind={entry.kind}
        data-index={block.index}
      >
        {content}
      </div>
    );
  }, [block, isFound, isCurrent, isLive, waitingCall, root]);
}

function draw(entry: Entry, props: Props): VNode | null {
  const [{ text }, steps] = [entry, planOf(entry)];
  if (steps) return <Plan steps={steps} startsOpen={props.isFound || props.isCurrent} />;
  switch (entry.kind) {
    case "user":
      return <UserMessage text={text} startsWhole={props.isFound} />;
    case "assistant":
      return text.trim() || entry.interrupted ? <Reply {...entry} /> : null;
    case "reasoning":
      return text.trim() ? <Reasoning text={text} {...props} /> : null;
    case "tool_call":
    case "tool_result":
      return <ToolCall entries={props.block.entries} startsOpen={props.isFound} {...props} />;
    case "notice":
      return CONTEXT_NOTE.test(text) ? null : <Note text={text} />;
    case "outcome":
      return entry.ok ? null : <Notice tone="danger" text={endingOf(text)} />;
    case "compaction":
      return (
        <Fold icon={Archive} line="Earlier messages were summarized" startsOpen={props.isFound}>
          <Markdown text={text} />
        </Fold>
      );
    case "bash":
      return (
        <Fold
          icon={SquareTerminal}
          line={<code class="clipped">{firstLine(text)}</code>}
          startsOpen={props.isFound}
        >
          <Output text={text} />
        </Fold>
      );
  }
}

function Note({ text }: { text: string }): VNode {
  return (
    <p class="transcript-note">
      <Icon of={Info} />
      <span>
        <Words text={text} />
      </span>
    </p>
  );
}

function UserMessage({ text, startsWhole }: { text: string; startsWhole: boolean }): VNode {
  const [isWhole, setWhole] = useState(startsWhole);
  const paragraphs = text.split("\n\n");
  const attachments = paragraphs.splice(paragraphs.findLastIndex((part) => !ATTACHMENT.test(part)) + 1);
  const words = paragraphs.join("\n\n");
  const shown = isWhole ? words : words.slice(0, SHOWN_CHARS).split("\n", SHOWN_LINES).join("\n");
  return (
    <div class="user-message">
      <span class="unseen">You: </span>
      {words && <p>{shown === words ? words : `${shown}…`}</p>}
      {shown !== words && (
        <Button kind="quiet" onClick={() => setWhole(true)}>
          Show all
        </Button>
      )}
      {attachments.map((placeholder, place) => {
        const [, kind, description] = ATTACHMENT.exec(placeholder) ?? [];
        return (
          <p key={place} class="transcript-note">
            <Icon of={kind === "image" ? Image : FileText} />
            {description ?? kind}
          </p>
        );
      })}
    </div>
  );
}

function Reply({ text, interrupted }: Entry): VNode {
  return (
    <>
      <span class="unseen">Agent: </span>
      <Markdown text={text} />
      {interrupted && <p class="detail">Interrupted</p>}
    </>
  );
}

function Reasoning({ text, isFound, isCurrent, isLive }: Props & { text: string }): VNode {
  const line = (
    <>
      <b>{isCurrent && isLive ? "Thinking" : "Thought"}</b>{" "}
      <span class="clipped">{firstLine(text).replace(/[*`#]/g, "")}</span>
    </>
  );
  return (
    <Fold icon={Brain} line={line} startsOpen={isFound}>
      <Markdown text={text} />
    </Fold>
  );
}

function firstLine(text: string): string {
  return /\S.{0,200}/.exec(text)?.[0] ?? "";
}

/** An outcome reads `Result <how it ended> <why>`. */
function endingOf(text: string): string {
  const ending = text.replace(/^Result /, "");
  const known = Object.entries(ENDINGS).find(([start]) => ending.startsWith(start));
  return known?.[1] ?? (ending.replace(/^failed ?/, "") || "The turn failed.");
}
