import type { VNode } from "preact";
import { Markdown } from "../../ui/markdown";
import { Notice, Pending } from "../../ui/notice";
import { Section } from "../../ui/section";
import { splitBody } from "./brief";
import type { TaskData } from "./use-task";

/** What was asked for, and what the agent says that it did. The newest comes first. */
export function Overview({ title, detail, history }: TaskData & { title: string }): VNode {
  if (!detail.data) return <Pending error={detail.error} />;
  const { brief, reworks } = splitBody(detail.data.body);
  return (
    <>
      {detail.data.attempt_notes.map((note) => (
        <Notice key={note} text={note} />
      ))}
      {history.data?.report && <Text title="The agent's report" text={history.data.report} />}
      {reworks.toReversed().map(({ attempt, cause, text }) => (
        <Text
          key={attempt}
          title={`Rework for attempt ${attempt}${cause ? ` (${cause})` : ""}`}
          text={text}
        />
      ))}
      <Section title="Brief">
        <div class="card stack">
          {/* The header may cut it short. */}
          {!brief.includes(title.replace(/…$/, "")) && <h3>{title}</h3>}
          <Markdown text={brief} />
        </div>
      </Section>
    </>
  );
}

function Text({ title, text }: { title: string; text: string }): VNode {
  return (
    <Section title={title}>
      <div class="card">
        <Markdown text={text} />
      </div>
    </Section>
  );
}
