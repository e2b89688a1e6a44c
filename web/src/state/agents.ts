import { signal } from "@preact/signals";
import { type Got, get } from "../api/http";
import { useLoad } from "../api/use-load";

export type Agent = Got<"/api/agents">[number];

/** As last heard, so that a dialog opens with them. */
export const agents = signal<Agent[] | undefined>(undefined);

export function useAgents(): { all?: Agent[]; ready: Agent[]; error?: string } {
  const { error } = useLoad(async (signal) => {
    agents.value = await get("/api/agents", {}, signal);
  }, []);
  return { all: agents.value, ready: agents.value?.filter((agent) => !agent.problem) ?? [], error };
}
