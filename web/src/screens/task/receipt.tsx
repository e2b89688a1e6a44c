import { Undo2 } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useLocation } from "preact-iso";
import { type Got, get, post } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { clockTime, count } from "../../format";
import { taskPath } from "../../paths";
import { useBoard } from "../../state/board";
import { Button } from "../../ui/button";
import { FormDialog } from "../../ui/dialog";
import { FactList } from "../../ui/fact-list";
import { Notice, Pending } from "../../ui/notice";
import { Section } from "../../ui/section";
import { STAGE_NAMES, StatusMark } from "./check-status";
import { TaskLinks } from "./task-links";
import type { TaskProps } from "./types";

type Landing = Got<"/api/repos/{repo}/items/{id}/receipt">;

const STYLES: Record<Landing["style"], string> = { merge: "Merged", squash: "Squashed", rebase: "Rebased" };
const METHODS: Record<Landing["method"], string> = {
  push: "",
  pr: " by pull request",
  command: " by your command",
};

/** How a merged task came to be on the target, and the way to undo it. */
export function Receipt({ repo, task }: TaskProps): VNode {
  // A revert is a new task, and stops counting once it is cancelled.
  const open = [...(useBoard(repo).tasks?.values() ?? [])].filter(({ lane }) => lane !== "done").length;
  const { data, error } = useLoad(
    (signal) => get("/api/repos/{repo}/items/{id}/receipt", { repo, id: task.id }, signal),
    [open],
  );
  const [isReverting, setReverting] = useState(false);
  if (!data) return error ? <Notice text={error} /> : <Pending />;
  const { approval, pull_request, reverts, revert } = data;
  const stages = data.stages.filter(({ stage, checks }) => stage === "review" || checks.length > 0);
  return (
    <>
      <Section title="Receipt">
        <div class="card stack">
          <FactList
            facts={{
              Landed: [<Hash key="commit" of={data.commit} />, ` on ${data.target}`],
              When: data.landed_at && clockTime(data.landed_at),
              How: `${STYLES[data.style]}${METHODS[data.method]}${data.signed ? ", signed" : ""}`,
              Approved: [
                <Hash key="commit" of={approval.commit} />,
                approval.by === "owner" ? " by you" : " by its plan's auto level",
              ],
              Tree: data.tree && <Hash of={data.tree} />,
            }}
          />{" "}
          {stages.length > 0 && (
            <ul class="receipt-stages">
              {stages.map(({ stage, result, tree, checks }) => (
                <li key={stage}>
                  <StatusMark status={result === "pass" ? "passed" : "failed"} />
                  <span>
                    {STAGE_NAMES[stage]}
                    {checks.length > 0 && `: ${count(checks.length, "check")}`}
                  </span>
                  {tree && (
                    <span class="muted">
                      on tree <Hash of={tree} />
                    </span>
                  )}
                </li>
              ))}
            </ul>
          )}
          {stages.every(({ checks }) => checks.length === 0) && (
            <Notice tone="attention" text="No check ran." />
          )}
          {!data.landed_as_checked && (
            <Notice tone="attention" text="It was merged on a later target, which nothing checked." />
          )}
          {(pull_request || !revert) && (
            <div class="buttons">
              {pull_request?.startsWith("https://") && (
                <a class="button plain" href={pull_request} target="_blank" rel="noopener noreferrer">
                  Pull request
                </a>
              )}
              {!revert && (
                <Button icon={Undo2} onClick={() => setReverting(true)}>
                  Revert
                </Button>
              )}
            </div>
          )}
        </div>
      </Section>
      <TaskLinks title="Its revert" repo={repo} ids={revert ? [revert] : []} />
      <TaskLinks title="Reverts" repo={repo} ids={reverts ? [reverts] : []} />
      <TaskLinks title="Landed with" repo={repo} ids={data.with} />
      {isReverting && (
        <RevertDialog repo={repo} task={task} target={data.target} onClose={() => setReverting(false)} />
      )}
    </>
  );
}

function RevertDialog({
  repo,
  task,
  target,
  onClose,
}: TaskProps & { target: string; onClose: () => void }): VNode {
  const { route } = useLocation();
  const start = async (): Promise<void> => {
    const started = await post("/api/repos/{repo}/items/{id}/revert", { repo, id: task.id });
    route(`${taskPath(repo, started.task)}?tab=overview`);
  };
  return (
    <FormDialog title={`Revert on ${target}?`} verb="Revert" dangerous onSubmit={start} onClose={onClose}>
      <p>
        <strong>{task.title}</strong>
      </p>
      <p class="muted">
        A new task undoes all that this one landed, and lands by itself once its checks pass. If it conflicts
        or fails them, it goes to an agent and then waits for you.
      </p>
    </FormDialog>
  );
}

function Hash({ of }: { of: string }): VNode {
  return <code title={of}>{of.slice(0, 7)}</code>;
}
