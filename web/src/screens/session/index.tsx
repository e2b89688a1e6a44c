import { Ellipsis, PanelRight } from "lucide";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { dollars } from "../../format";
import { stateOf } from "../../parts/session-state";
import { Transcript, Working } from "../../parts/transcript";
import { Screen } from "../../shell/screen";
import { repos } from "../../state/inbox";
import { stored } from "../../stored";
import { Button } from "../../ui/button";
import { isWide } from "../../ui/media";
import { useQuery } from "../../ui/query";
import { Tabs } from "../../ui/tabs";
import { Changes, useChangedFiles } from "./changes";
import { DetailsDialog } from "./details";
import { Dock } from "./dock";
import { type Status, useSession } from "./use-session";
import "./session.css";

const wantsChangesBeside = stored("session-changes", true);

export default function SessionScreen({ repo, id }: { repo: string; id: string }): VNode {
  return <Session key={`${repo}/${id}`} repo={repo} id={id} />;
}

function Session({ repo, id }: { repo: string; id: string }): VNode {
  const address = useMemo(() => ({ repo, session: id }), []);
  const { store, status, callsEnded } = useSession(address);
  const changed = useChangedFiles(address, `${callsEnded} ${status?.state === "idle"}`);
  const [at] = useQuery("at");
  const [tab, setTab] = useState<"conversation" | "changes">("conversation");
  const [showsDetails, setShowsDetails] = useState(false);
  const [sent, setSent] = useState(0);

  const fileCount = changed.data?.length ?? 0;
  const showsChanges = isWide.value ? fileCount > 0 && wantsChangesBeside.value : tab === "changes";
  const [request, root] = [status?.requests[0], repos.value?.get(repo)?.path];
  const actions = status && (
    <>
      {isWide.value && fileCount > 0 && <ChangesToggle count={fileCount} />}
      <Button kind="quiet" icon={Ellipsis} label="Session details" onClick={() => setShowsDetails(true)} />
    </>
  );
  const tabs = [
    { name: "conversation", text: "Conversation" },
    { name: "changes", text: "Changes", count: fileCount },
  ] as const;
  // With nothing changed, a phone has better uses for the room.
  const toolbar = !isWide.value && (fileCount > 0 || showsChanges) && (
    <Tabs label="View" tabs={tabs} current={tab} onChange={setTab} />
  );
  return (
    <Screen
      title={status?.title || "Session"}
      subtitle={<Subtitle repo={repo} status={status} />}
      back="/sessions"
      {...{ actions, toolbar }}
      fills
    >
      <div class="session">
        <div class="session-talk" hidden={showsChanges && !isWide.value}>
          <Transcript
            store={store}
            at={/^\d+$/.test(at) ? Number(at) : undefined}
            jumps={sent}
            isLive={status !== undefined && status.live !== "none"}
            waitingCall={request?.kind === "approval" ? request.call_id : undefined}
            root={root && `${root}/`}
          >
            {status?.state === "working" && <Working />}
          </Transcript>
          {(status || !store.error.value) && (
            <Dock
              address={address}
              status={status}
              onSent={() => setSent((count) => count + 1)}
              onDetails={() => setShowsDetails(true)}
            />
          )}
        </div>
        {showsChanges && <Changes address={address} files={changed} />}
      </div>
      {showsDetails && status && (
        <DetailsDialog address={address} status={status} onClose={() => setShowsDetails(false)} />
      )}
    </Screen>
  );
}

function Subtitle({ repo, status }: { repo: string; status?: Status }): VNode {
  const [text, tone] = status ? stateOf(status) : [];
  const cost = status?.usage?.cost_usd;
  return (
    <>
      <span class={`session-state toned ${tone}`} role="status" aria-label="Session">
        {text}
      </span>
      {[text && "", repo, cost ? dollars(cost) : undefined].filter((part) => part !== undefined).join(" · ")}
    </>
  );
}

function ChangesToggle({ count }: { count: number }): VNode {
  const toggle = (): void => {
    wantsChangesBeside.value = !wantsChangesBeside.value;
  };
  return (
    <Button kind="quiet" icon={PanelRight} onClick={toggle}>
      {wantsChangesBeside.value ? "Hide changes" : "Show changes"} <span class="count">{count}</span>
    </Button>
  );
}
