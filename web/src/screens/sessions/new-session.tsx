import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useLocation } from "preact-iso";
import { post } from "../../api/http";
import { MessageBox } from "../../parts/message";
import { MessageDraft } from "../../parts/message/draft";
import { sessionPath } from "../../paths";
import { useAgents } from "../../state/agents";
import { lastRepo, repoOptions, usualRepo } from "../../state/inbox";
import { FormDialog } from "../../ui/dialog";
import { Select } from "../../ui/fields";
import { Notice } from "../../ui/notice";

export function NewSessionDialog({ first, onClose }: { first: string; onClose: () => void }): VNode {
  const [{ route }, agents, draft] = [useLocation(), useAgents(), MessageDraft.named("new-session")];
  const [repo, setRepo] = useState(first || usualRepo.value || "");
  // Unset, the hub's configuration picks the agent and its model.
  const [agent, setAgent] = useState("");
  const usual = agents.ready.find(({ is_default }) => is_default);
  const others = agents.ready
    .filter((other) => other !== usual)
    .map(({ name, title }) => [name, title] as const);

  const start = (): Promise<void> =>
    draft.send(async (content) => {
      const model = agent ? { provider: agent, model: "default" } : undefined;
      const { session } = await post("/v1/repos/{repo}/sessions", { repo }, { ...content, model });
      lastRepo.value = repo;
      route(sessionPath(repo, session));
    });
  return (
    <FormDialog
      title="New session"
      verb="Start session"
      disabled={!draft.isReady}
      onSubmit={start}
      onClose={onClose}
    >
      <MessageBox draft={draft} placeholder="What do you want to work on?" rows={3} autofocus />
      <div class="fields">
        <Select label="Repository" value={repo} options={repoOptions.value} onChange={setRepo} />
        <Select
          label="Agent"
          value={agent}
          options={[["", usual?.title ?? "Default"], ...others]}
          onChange={setAgent}
        />
      </div>
      {agents.all && agents.ready.length === 0 && (
        <Notice tone="attention" text="No agent is ready. Settings can install one." />
      )}
    </FormDialog>
  );
}
