import { useSignal } from "@preact/signals";
import { Plus } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useLocation } from "preact-iso";
import { post } from "../api/http";
import type { Api } from "../api/types";
import { planPath, taskPath } from "../paths";
import { useAgents } from "../state/agents";
import { lastRepo, repoOptions, usualRepo } from "../state/inbox";
import { draft } from "../stored";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { Select, TextArea } from "../ui/fields";
import { isWide } from "../ui/media";
import { Notice } from "../ui/notice";
import { AUTO_LEVELS, PRIORITIES } from "./plan-options";
import { type Worker, WorkerFields } from "./worker-fields";

/** With no `text`, a phone shows only its icon. */
export function NewTaskButton({ repo, text }: { repo?: string; text?: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  const isIcon = !text && !isWide.value;
  return (
    <>
      <Button
        kind="primary"
        icon={Plus}
        label={isIcon ? "New task" : undefined}
        onClick={() => setOpen(true)}
      >
        {!isIcon && (text ?? "New task")}
      </Button>
      {isOpen && <NewTaskDialog first={repo ?? usualRepo.value ?? ""} onClose={() => setOpen(false)} />}
    </>
  );
}

function NewTaskDialog({ first, onClose }: { first: string; onClose: () => void }): VNode {
  const { route } = useLocation();
  const [brief, worker, agents] = [draft("new-task"), useSignal<Worker>({}), useAgents()];
  const [repo, setRepo] = useState(first);
  const [auto, setAuto] = useState<Api["Auto"]>("run");
  const [priority, setPriority] = useState<Api["Priority"]>("P3");

  const isEmpty = !brief.value.trim();

  const open = (path: string): void => {
    brief.value = "";
    lastRepo.value = repo;
    route(path);
  };
  const createTask = async (): Promise<void> => {
    const { id } = await post(
      "/api/repos/{repo}/tasks",
      { repo },
      { brief: brief.value, auto, priority, ...worker.value },
    );
    open(taskPath(repo, id));
  };
  const draftPlan = async (): Promise<void> => {
    open(planPath(repo, (await post("/api/repos/{repo}/plans", { repo }, { request: brief.value })).id));
  };

  return (
    <FormDialog
      title="New task"
      verb="Create task"
      disabled={isEmpty}
      onSubmit={createTask}
      onClose={onClose}
      extra={
        <Button disabled={isEmpty} onClick={draftPlan}>
          Draft a plan
        </Button>
      }
    >
      <TextArea label="Brief" placeholder="What should the agent do?" rows={4} value={brief} autofocus />
      <div class="fields">
        {repoOptions.value.length > 1 && (
          <Select
            label="Repository"
            value={repo}
            options={repoOptions.value}
            onChange={(name) => {
              setRepo(name);
              worker.value = { agent: worker.value.agent };
            }}
          />
        )}
        <WorkerFields repo={repo} worker={worker} />
        <Select label="Auto level" value={auto} options={AUTO_LEVELS} onChange={setAuto} />
        <Select label="Priority" value={priority} options={PRIORITIES} onChange={setPriority} />
      </div>
      {agents.all && agents.ready.length === 0 && (
        <Notice tone="attention" text="No agent is ready, so the task will wait. Settings can install one." />
      )}
    </FormDialog>
  );
}
