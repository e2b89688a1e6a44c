import { Check } from "lucide";
import type { VNode } from "preact";
import { type Got, post } from "../../api/http";
import type { Api } from "../../api/types";
import { ago, clockTime, dollars } from "../../format";
import { taskPath } from "../../paths";
import { numberOf } from "../../state/board";
import { Button } from "../../ui/button";
import { useGrowing } from "../../ui/growing";
import type { Tone } from "../../ui/notice";
import { Words } from "../../ui/words";

interface Props {
  news: Got<"/api/activity">;
  repo?: string;
  onSeen: () => void;
}

export function News({ news, repo, onSeen }: Props): VNode {
  const kinds: [text: string, tone: Tone, list: Api["NewsList"]][] = [
    ["Failed", "danger", news.failed],
    ["Sent back", "attention", news.sent_back],
    ["Merged", "success", news.merged],
  ];
  const rows = kinds.flatMap(([text, tone, { tasks }]) => tasks.map((task) => ({ text, tone, task })));
  const [shown, more] = useGrowing(rows);
  const figures = [
    ["Merged", news.merged.count],
    ["Sent back", news.sent_back.count],
    ["Failed", news.failed.count],
    [news.cost_incomplete ? "At least" : "Spent", dollars(news.spent.cost_usd)],
  ];
  return (
    <section class="section" aria-label="Since you last looked">
      <div class="row">
        <h2 class="section-title grows">Since {clockTime(news.since)}</h2>
        <Button
          kind="quiet"
          icon={Check}
          onClick={() => post("/api/activity/seen", {}, { until: news.until, repo }).then(onSeen)}
        >
          Mark as seen
        </Button>
      </div>
      <dl class="card figures">
        {figures.map(([name, value]) => (
          <div key={name}>
            <dt class="detail">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {shown.length > 0 && (
        <div class="list">
          {shown.map(({ text, tone, task }) => (
            <a key={`${text} ${task.repo} ${task.id}`} class="list-row" href={taskPath(task.repo, task.id)}>
              <div class="grows">
                {task.title}
                {task.reason && (
                  <p class="detail clipped">
                    <Words text={task.reason} />
                  </p>
                )}
                <p class="detail">
                  {[task.repo, numberOf(task.id), task.at && ago(task.at)].filter(Boolean).join(" · ")}
                </p>
              </div>
              <span class={`badge ${tone}`}>{text}</span>
            </a>
          ))}
        </div>
      )}
      {more}
    </section>
  );
}
