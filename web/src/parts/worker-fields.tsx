import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import { useAgents } from "../state/agents";
import { repos } from "../state/inbox";
import { Select } from "../ui/fields";

/** Unset, a task gets the default flow and that flow's agent. */
export interface Worker {
  agent?: string;
  flow?: string;
}

interface Props {
  repo: string;
  worker: Signal<Worker>;
  hidesFlow?: boolean;
}

export function WorkerFields({ repo, worker, hidesFlow }: Props): VNode {
  const { ready } = useAgents();
  const flows = repos.value?.get(repo)?.setup?.flows.filter((flow) => flow !== "default") ?? [];
  const usual =
    flows.length > 0 ? "The flow's" : (ready.find((agent) => agent.is_default)?.title ?? "Default");
  const others = ready.filter((agent) => flows.length > 0 || !agent.is_default);
  const set = (key: keyof Worker) => (value: string) => {
    worker.value = { ...worker.value, [key]: value || undefined };
  };
  return (
    <>
      <Select
        label="Agent"
        value={worker.value.agent ?? ""}
        options={[["", usual], ...others.map(({ name, title }) => [name, title] as const)]}
        onChange={set("agent")}
      />
      {flows.length > 0 && !hidesFlow && (
        <Select
          label="Flow"
          value={worker.value.flow ?? ""}
          options={[["", "default"], ...flows.map((flow) => [flow, flow] as const)]}
          onChange={set("flow")}
        />
      )}
    </>
  );
}
