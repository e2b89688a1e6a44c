import { Check } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { AddRepo } from "../../parts/add-repo";
import { AgentList } from "../../parts/agent-list";
import { NewTaskButton } from "../../parts/new-task";
import { useAgents } from "../../state/agents";
import { repos, usualRepo } from "../../state/inbox";
import { Icon } from "../../ui/icon";
import { Pending } from "../../ui/notice";

/** Stands in for the empty inbox until there is a first task. */
export function FirstRun(): VNode {
  const { all, ready, error } = useAgents();
  const repo = repos.value?.get(usualRepo.value ?? "");
  const agent = ready.find((agent) => agent.is_default);
  const checks = repo?.setup?.checks ?? [];
  if (!all) return <Pending error={error} />;
  return (
    <div class="first-run stack">
      <h2>Put an agent to work</h2>
      <p class="muted">
        It works in a sandboxed clone, your tests check the result, and you decide what is merged.
      </p>
      <ol class="list">
        <Step number={1} title={repo ? `Repository: ${repo.name}` : "Add a repository"} isDone={!!repo}>
          {repo ? (
            <p class="detail">
              {checks.length > 0 ? (
                <>
                  Every task must pass <code>{checks.join(" && ")}</code>
                </>
              ) : (
                <>
                  No tests were found. Name yours in <code>.radian/arc/config.toml</code>
                </>
              )}
            </p>
          ) : (
            <AddRepo />
          )}
        </Step>
        <Step number={2} title={agent ? `Agent: ${agent.title}` : "Install an agent"} isDone={!!agent}>
          {!agent && <AgentList all={all} />}
          <p class="detail">
            If it is not logged in yet, run <code>radian agent login {agent?.name ?? "<name>"}</code> where
            the hub is.
          </p>
        </Step>
        <Step number={3} title="Say what it should do" isDone={false}>
          {repo && (
            <div class="row">
              <NewTaskButton text="Write your first task" />
            </div>
          )}
        </Step>
      </ol>
    </div>
  );
}

interface StepProps {
  number: number;
  title: string;
  isDone: boolean;
  children: ComponentChildren;
}

function Step({ number, title, isDone, children }: StepProps): VNode {
  return (
    <li class="step">
      <span class={`badge ${isDone ? "success" : "neutral"}`}>{isDone ? <Icon of={Check} /> : number}</span>
      <h3>{title}</h3>
      <div class="stack">{children}</div>
    </li>
  );
}
