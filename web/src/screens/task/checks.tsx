import { ChevronDown, ChevronRight, ListChecks } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Request } from "../../api/link";
import type { Api } from "../../api/types";
import { duration } from "../../format";
import { Icon } from "../../ui/icon";
import { Empty, Notice, Pending } from "../../ui/notice";
import { CheckLog } from "./check-log";
import { isTelling, STAGE_NAMES, StatusMark } from "./check-status";
import type { TaskProps } from "./types";
import type { Checks } from "./use-task";
import { useTicks } from "./use-ticks";

interface Props extends TaskProps {
  attempt: number;
  checks: Checks;
  /** The report of this attempt's review. */
  report?: ComponentChildren;
}

export function ChecksTab({ repo, task, attempt, checks, report }: Props): VNode {
  if (!checks.stages) return <Pending error={checks.error} />;
  const stages = checks.stages.filter(isTelling);
  if (stages.length === 0) {
    const isToCome = attempt === task.attempt && (task.lane === "todo" || task.lane === "doing");
    return (
      <Empty icon={ListChecks} title={isToCome ? "No checks yet" : "No checks ran"}>
        {isToCome && <p>They run once the agent has finished.</p>}
        {checks.stages.length > 0 && (
          <p>
            Nothing has tested this work. Checks are set in <code>.radian/arc/config.toml</code>.
          </p>
        )}
      </Empty>
    );
  }
  return (
    <>
      {stages.map(({ stage, status, is_advisory, problem, duration_ms, lines }) => (
        <section key={stage} class="list stage" aria-label={STAGE_NAMES[stage]}>
          <header class="list-row">
            <StatusMark status={status} />
            <h2 class="grows">{STAGE_NAMES[stage]}</h2>
            {is_advisory && <span class="badge neutral">Not required</span>}
            {duration_ms != null && <span class="count">{duration(duration_ms / 1000)}</span>}
          </header>
          {problem && (
            <div class="stage-body">
              <Notice tone="attention" text={problem} />
            </div>
          )}
          {stage === "review" && report && <div class="stage-body">{report}</div>}
          {lines.map((line, index) => (
            <CheckLine
              key={`${attempt} ${index} ${line.line}`}
              check={line}
              log={{ repo, task: task.id, attempt, stage, index }}
            />
          ))}
        </section>
      ))}
    </>
  );
}

function CheckLine({ check, log }: { check: Api["CheckLine"]; log: Request<"WatchCheckLog"> }): VNode {
  const { line, status, exit_code, duration_ms, since } = check;
  const [chosen, setChosen] = useState<boolean>();
  const hasLog = status !== "waiting";
  const isOpen = hasLog && (chosen ?? status !== "passed");
  return (
    <div>
      <button
        type="button"
        class="list-row check-line"
        aria-expanded={isOpen}
        disabled={!hasLog}
        onClick={() => setChosen(!isOpen)}
      >
        <StatusMark status={status} />
        <code class="grows">{line}</code>
        <span class="count">
          {status === "failed" && (exit_code == null ? "killed · " : `exit ${exit_code} · `)}
          {since ? <Elapsed since={since} /> : duration_ms != null && duration(duration_ms / 1000)}
        </span>
        {hasLog && <Icon of={isOpen ? ChevronDown : ChevronRight} />}
      </button>
      {isOpen && <CheckLog of={log} label={line} />}
    </div>
  );
}

function Elapsed({ since }: { since: string }): VNode {
  useTicks(1000, () => true);
  return <>{duration(Math.max(0, Date.now() - Date.parse(since)) / 1000)}</>;
}
