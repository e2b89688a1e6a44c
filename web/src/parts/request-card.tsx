// An agent's approval or question, wherever it is answered. The first answer wins, from whichever side.

import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { ApiError, post } from "../api/http";
import type { Api } from "../api/types";
import { useLoad } from "../api/use-load";
import { Button } from "../ui/button";
import { toast } from "../ui/toast";
import { visibleLines } from "../ui/visible";
import { QuestionForm } from "./question-form";
import "./request-card.css";

type Approval = Extract<Api["PendingRequest"], { kind: "approval" }>;

interface Props {
  repo: string;
  session: string;
  request: Api["PendingRequest"];
}

const TONES: Record<string, string> = { "+": "toned success", "-": "toned danger" };

const ASKS: Record<string, string> = {
  shell: "Run this command?",
  write: "Write this file?",
  patch: "Edit this file?",
  read: "Read this file?",
};

const SETTLING_MS = 400;
/** Cards shift when one comes or goes, and a tap that was meant for one must not approve another. */
const shifts = signal(0);

function noteShift(): void {
  shifts.value++;
  setTimeout(() => shifts.value--, SETTLING_MS);
}

export function RequestCard({ repo, session, request }: Props): VNode {
  const { request_id } = request;
  const answer = async (response: unknown): Promise<void> => {
    try {
      await post("/v1/repos/{repo}/sessions/{session}/answer", { repo, session }, { request_id, response });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      toast("That was already answered, or the agent stopped waiting.");
    }
  };
  const key = `${session}:${request_id}`;
  useLayoutEffect(() => {
    noteShift();
    return noteShift;
  }, [key]);
  return request.kind === "approval" ? (
    <ApprovalCard key={key} request={request} answer={answer} />
  ) : (
    <QuestionForm key={key} name={key} questions={request.question.questions} answer={answer} />
  );
}

function ApprovalCard({
  request,
  answer,
}: {
  request: Approval;
  answer: (response: string) => Promise<void>;
}): VNode {
  const { tool, resource, resolved_resource, reason } = request;
  const goesElsewhere = !resolved_resource.endsWith(resource) && !resource.includes(", ");
  return (
    <div class="request stack">
      <h3>{Object.hasOwn(ASKS, tool) ? ASKS[tool] : `Use ${tool}?`}</h3>
      {reason && <p class="muted">{reason}</p>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and a keyboard must reach all that is approved */}
      <pre class="request-subject" tabIndex={0}>
        <span>{visibleLines(resource)}</span>
        {goesElsewhere && <span>→ {visibleLines(resolved_resource)}</span>}
        {tool !== "shell" && tool !== "read" && (
          <Preview tool={tool} given={{ ...(request.arguments as object) }} />
        )}
      </pre>
      <div class="buttons" style={{ pointerEvents: shifts.value > 0 ? "none" : "auto" }}>
        <Button onClick={() => answer("reject_once")}>Deny</Button>
        <Button onClick={() => answer("allow_always")}>Always allow</Button>
        <Button kind="primary" onClick={() => answer("allow_once")}>
          Allow
        </Button>
      </div>
    </div>
  );
}

/** The lines that an edit changes, as some agents send the whole file. For any other tool, all of its arguments. */
function Preview({ tool, given }: { tool: string; given: Record<string, unknown> }): VNode | null {
  const { data: lines, error } = useLoad(
    async () =>
      tool === "write" || tool === "patch" ? (await import("./transcript/compare")).linesOfInput(given) : [],
    [],
  );
  if (!lines && !error) return null;
  if (!lines?.length) {
    return Object.keys(given).length > 0 ? (
      <span class="muted">{visibleLines(JSON.stringify(given, null, 2))}</span>
    ) : null;
  }
  return (
    <span>
      {lines.map((line) => (
        <span class={TONES[line.charAt(0)] ?? "muted"}>
          {visibleLines(line.replace(/^@|\r$/g, "").replace(/^[-+ ]/, "$& "))}
          {"\n"}
        </span>
      ))}
    </span>
  );
}
