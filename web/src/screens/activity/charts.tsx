import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Api } from "../../api/types";
import { compact, dollars } from "../../format";
import type { Tone } from "../../ui/notice";

type Day = Api["DayStats"];
type Measure = "merged" | "failed" | "cost_usd" | "tokens";

interface ChartProps {
  title: string;
  days: Day[];
  /** Stacked, the first at the bottom. */
  series: [measure: Measure, tone: Tone, inWords: (amount: number) => string][];
}

export function Charts({ days }: { days: Day[] }): VNode {
  const hasOnlyTokens = days.every((day) => day.cost_usd === 0) && days.some((day) => day.tokens > 0);
  return (
    <div class="charts">
      <Chart
        title="Tasks"
        days={days}
        series={[
          ["merged", "success", (amount) => `${amount} merged`],
          ["failed", "danger", (amount) => `${amount} failed`],
        ]}
      />
      <Chart
        title={hasOnlyTokens ? "Tokens" : "Cost"}
        days={days}
        series={[hasOnlyTokens ? ["tokens", "working", compact] : ["cost_usd", "working", dollars]]}
      />
    </div>
  );
}

/** Its caption gives the total, or the figures of the day that is pointed at. A screen reader gets a list. */
function Chart({ title, days, series }: ChartProps): VNode {
  const [pointed, point] = useState<Day>();
  const highest =
    Math.max(...days.map((day) => series.reduce((sum, [measure]) => sum + day[measure], 0))) || 1;
  const total = (of: Day[], measure: Measure): number => of.reduce((sum, day) => sum + day[measure], 0);
  return (
    <figure class="card chart" aria-label={title}>
      <figcaption>
        <span class="detail">{pointed ? dayName(pointed) : title}</span>
        <span class="row">
          {series.map(([measure, tone, inWords]) => (
            <strong key={measure} class={`key ${tone}`}>
              {inWords(total(pointed ? [pointed] : days, measure))}
            </strong>
          ))}
        </span>
      </figcaption>
      <ol onPointerLeave={(event) => event.pointerType === "mouse" && point(undefined)}>
        {days.map((day) => (
          <li key={day.day} onPointerEnter={() => point(day)}>
            <span class="unseen">
              {dayName(day)}: {series.map(([measure, , inWords]) => inWords(day[measure])).join(", ")}
            </span>
            {series.map(([measure, tone]) => (
              <span
                key={measure}
                class={`bar ${tone}`}
                style={{ height: `${(100 * day[measure]) / highest}%` }}
              />
            ))}
          </li>
        ))}
      </ol>
      <p class="count" aria-hidden="true">
        <span>{days[0] && dayName(days[0])}</span>
        <span>Today</span>
      </p>
    </figure>
  );
}

function dayName({ day }: Day): string {
  return new Date(`${day}T12:00`).toLocaleDateString(undefined, { month: "short", day: "numeric" });
}
