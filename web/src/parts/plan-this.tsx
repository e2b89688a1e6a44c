import { useSignal } from "@preact/signals";
import { Workflow } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useLocation } from "preact-iso";
import { post } from "../api/http";
import { planPath } from "../paths";
import { draft } from "../stored";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { TextArea } from "../ui/fields";
import { isWide } from "../ui/media";
import { type Worker, WorkerFields } from "./worker-fields";

export function PlanThisButton({ repo }: { repo: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button icon={isWide.value ? Workflow : undefined} onClick={() => setOpen(true)}>
        Plan this
      </Button>
      {isOpen && <PlanThisDialog repo={repo} onClose={() => setOpen(false)} />}
    </>
  );
}

function PlanThisDialog({ repo, onClose }: { repo: string; onClose: () => void }): VNode {
  const { route } = useLocation();
  const [request, worker] = [draft("plan-this"), useSignal<Worker>({})];
  const start = async (): Promise<void> => {
    const { id } = await post(
      "/api/repos/{repo}/plan",
      { repo },
      { request: request.value, ...worker.value },
    );
    request.value = "";
    route(planPath(repo, id));
  };
  return (
    <FormDialog
      title="Plan this"
      verb="Start planning"
      disabled={!request.value.trim()}
      onSubmit={start}
      onClose={onClose}
    >
      <p class="muted">An agent reads {repo} and drafts the tasks. None runs until you confirm them.</p>
      <TextArea label="Request" placeholder="What do you want done?" rows={4} value={request} autofocus />
      <div class="fields">
        <WorkerFields repo={repo} worker={worker} hidesFlow />
      </div>
    </FormDialog>
  );
}
