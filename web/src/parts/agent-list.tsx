import type { VNode } from "preact";
import { post } from "../api/http";
import { type Agent, agents } from "../state/agents";
import { Button } from "../ui/button";
import { toast } from "../ui/toast";
import { Words } from "../ui/words";

export function AgentList({ all }: { all: Agent[] }): VNode {
  return (
    <ul class="list">
      {all.map((agent) => (
        <li key={agent.name} class="list-row">
          <div class="grows">
            {agent.title}
            {agent.problem && !agent.can_install && (
              <p class="detail">
                <Words text={agent.problem} />
              </p>
            )}
          </div>
          {agent.is_default && <span class="badge neutral">Default</span>}
          {!agent.problem && <span class="badge success">Ready</span>}
          {agent.can_install && (
            <Button onClick={() => install(agent)}>
              Install<span class="unseen"> {agent.title}</span>
            </Button>
          )}
        </li>
      ))}
    </ul>
  );
}

async function install({ name, title }: Agent): Promise<void> {
  agents.value = await post("/api/agents/{agent}/install", { agent: name });
  toast(`${title} is installed.`);
}
