import { Ellipsis, PanelRight } from "lucide";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { dollars } from "../../format";
import { stateOf } from "../../parts/session-state";
import { Transcript, Working } from "../../parts/transcript";
import type { TranscriptStore } from "../../parts/transcript/store";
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

const MAX_SPOKEN_CHARS = 2000;

const wantsChangesBeside = stored("session-changes", true);

export default function SessionScreen({ repo, id }: { repo: string; id: string }): VNode {
  return <Session key={`${repo}/${id}`} repo={repo} id={id} />;
}

function Session({ repo, id }: { repo: string; id: string }): VNode {
  const address = useMemo(() => ({ repo, session: id }), []);
  const { store, status, callsEnded } = useSession(address);
  const changed = useChangedFiles(address, `${callsEnded} ${status?.state === "working"}`);
  const [at] = useQuery("at");
  const [tab, setTab] = useState<"conversation" | "changes">("conversation");
  const [showsDetails, setShowsDetails] = useState(false);
  const [sent, setSent] = useState(0);

  const fileCount = changed.data?.length ?? 0;
  const hasChanges = fileCount > 0 || (status !== undefined && changed.error !== undefined);
  const showsChanges = isWide.value ? hasChanges && wantsChangesBeside.value : tab === "changes";
  const [request, root] = [status?.requests[0], repos.value?.get(repo)?.path];
  const actions = status && (
    <>
      {isWide.value && hasChanges && <ChangesToggle count={fileCount} />}
      <Button kind="quiet" icon={Ellipsis} label="Session details" onClick={() => setShowsDetails(true)} />
    </>
  );
  const tabs = [
    { name: "conversation", text: "Conversation" },
    { name: "changes", text: "Changes", count: fileCount },
  ] as const;
  // With nothing changed, a phone has better uses for the room.
  const toolbar = !isWide.value && (hasChanges || showsChanges) && (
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
      <LastWords store={store} state={status?.state} />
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
      {text && " · "}
      {repo}
      {cost ? ` · ${dollars(cost)}` : ""}
    </>
  );
}

/** Reads a turn's last words to a screen reader once they are whole, rather than piece by piece. */
function LastWords({ store, state }: { store: TranscriptStore; state?: Status["state"] }): VNode {
  const [words, setWords] = useState("");
  const earlier = useRef(state);
  useEffect(() => {
    const last = store.at(store.total - 1)?.entries[0];
    const hasEnded = earlier.current === "working" && state === "idle";
    setWords(hasEnded && last?.kind === "assistant" ? last.text.slice(0, MAX_SPOKEN_CHARS) : "");
    earlier.current = state;
  }, [state]);
  return (
    <p class="unseen" aria-live="polite">
      {words}
    </p>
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
