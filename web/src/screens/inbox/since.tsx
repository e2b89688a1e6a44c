import { ChevronRight } from "lucide";
import type { VNode } from "preact";
import { get } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { dollars } from "../../format";
import { Icon } from "../../ui/icon";

/** One line on what finished without the owner. It is read once a visit, so that it does not shift the cards. */
export function SinceLastLook(): VNode | null {
  const { data: news } = useLoad((signal) => get("/api/activity", {}, signal), []);
  if (!news || news.merged.count + news.failed.count === 0) return null;
  const { merged, failed, spent } = news;
  const facts = [
    `${merged.count} merged`,
    failed.count && `${failed.count} failed`,
    spent.cost_usd && dollars(spent.cost_usd),
  ];
  return (
    <div class="list">
      <a class="list-row" href="/activity">
        <span class="grows">
          <span class="muted">Since you last looked:</span> {facts.filter(Boolean).join(", ")}
        </span>
        <Icon of={ChevronRight} />
      </a>
    </div>
  );
}
