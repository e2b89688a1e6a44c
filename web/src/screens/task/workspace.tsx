import { ArchiveRestore } from "lucide";
import type { VNode } from "preact";
import { get, post } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { count } from "../../format";
import { Button } from "../../ui/button";
import { Notice } from "../../ui/notice";
import { Section } from "../../ui/section";
import { toast } from "../../ui/toast";
import { visible } from "../../ui/visible";
import type { TaskProps } from "./types";

const MAX_NAMED = 5;

/** Where the agent's files are, and a way to get a copy of them. */
export function Workspace({ repo, task }: TaskProps): VNode | null {
  const params = { repo, id: task.id };
  const { data, reload } = useLoad(
    (signal) => get("/api/repos/{repo}/items/{id}/workspace", params, signal),
    [task.phase],
  );
  if (!data || data.state === "none") return null;
  const { state, left_out, problem, restored } = data;
  const restore = async (): Promise<void> => {
    await post("/api/repos/{repo}/items/{id}/restore", params);
    toast("Restored to a new folder on the hub's machine.");
    reload();
  };
  const more = left_out.length > MAX_NAMED ? ` and ${count(left_out.length - MAX_NAMED, "other")}` : "";
  return (
    <Section title="Workspace">
      <div class="card stack workspace">
        <p>
          {state === "saved" ? "Saved in git and cleared from disk" : "On the hub's disk"}, uncommitted files
          included.
        </p>
        {left_out.length > 0 && (
          <p class="muted">
            Ignored, and not saved: {left_out.slice(0, MAX_NAMED).map(visible).join(", ")}
            {more}.
          </p>
        )}
        {problem && <Notice tone="attention" text={`It could not be cleaned up: ${problem}`} />}
        {restored.length > 0 && (
          <div>
            <p class="muted">Restored to</p>
            <pre>{restored.at(-1)}</pre>
          </div>
        )}
        {task.lane !== "doing" && (
          <Button icon={ArchiveRestore} onClick={restore}>
            Restore to a folder
          </Button>
        )}
      </div>
    </Section>
  );
}
