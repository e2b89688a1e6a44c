import type { VNode } from "preact";
import { get } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { RepoFilter } from "../../parts/repo-filter";
import { Screen } from "../../shell/screen";
import { inbox, repos } from "../../state/inbox";
import { Select } from "../../ui/fields";
import { Notice, Pending } from "../../ui/notice";
import { useQuery } from "../../ui/query";
import { Charts } from "./charts";
import { Holds } from "./holds";
import { News } from "./news";
import "./activity.css";

const PERIODS = ["7", "14", "30", "90"].map((days) => [days, `Last ${days} days`] as const);

export default function ActivityScreen(): VNode {
  const [chosenRepo, setRepo] = useQuery("repo");
  const [chosenDays, setDays] = useQuery("days");
  const [repo, days] = [chosenRepo || undefined, chosenDays || "14"];
  // Whatever a task does shows in one of these.
  const progress = [repos.value, inbox.value];
  const news = useLoad((signal) => get("/api/activity", { repo }, signal), [repo, ...progress]);
  const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const stats = useLoad(
    (signal) => get("/api/stats", { repo, days: Number(days), tz }, signal),
    [repo, days, ...progress],
  );
  return (
    <Screen title="Activity">
      <RepoFilter repo={chosenRepo} onChange={setRepo} />
      {news.data?.problems.map((text) => (
        <Notice key={text} tone="attention" text={text} />
      ))}
      {stats.data && <Holds stats={stats.data} onChange={stats.reload} />}
      {news.data ? (
        <News news={news.data} repo={repo} onSeen={news.reload} />
      ) : (
        <Pending error={news.error} />
      )}
      <section class="section" aria-label="Trends">
        <div class="row">
          <h2 class="section-title grows">Trends</h2>
          <Select label="Period" hidesLabel value={days} options={PERIODS} onChange={setDays} />
        </div>
        {stats.data ? <Charts days={stats.data.days} /> : <Pending error={stats.error} />}
      </section>
    </Screen>
  );
}
