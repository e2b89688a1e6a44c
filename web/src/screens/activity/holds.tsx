import type { VNode } from "preact";
import { type Got, post } from "../../api/http";
import { clockTime } from "../../format";
import { Limits } from "../../parts/limits";
import { Button } from "../../ui/button";
import { Notice } from "../../ui/notice";

/** What holds work back in every repository: a paused agent, and the daily cap. */
export function Holds({ stats, onChange }: { stats: Got<"/api/stats">; onChange: () => void }): VNode {
  const { limits, resets_at } = stats.today;
  return (
    <>
      {stats.paused_agents.map(({ agent, until, message }) => (
        <Notice
          key={agent}
          tone="attention"
          text={`\`${agent}\` is paused until ${clockTime(until)}: ${message}`}
        >
          <Button onClick={() => post("/api/agents/{agent}/resume", { agent }).then(onChange)}>Resume</Button>
        </Notice>
      ))}
      {limits.some((limit) => limit.spent >= limit.max) && (
        <Notice
          tone="attention"
          text={`The daily cap is reached, so nothing starts until ${clockTime(resets_at)}.`}
        >
          <Button onClick={() => post("/api/hub/reset-budget").then(onChange)}>Reset</Button>
        </Notice>
      )}
      <Limits limits={limits} />
    </>
  );
}
