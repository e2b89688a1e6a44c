// What is at the thumb: the composer, or in its place the request that waits for the owner.

import { ArrowUp, CornerDownRight, ListEnd, Square } from "lucide";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { post } from "../../api/http";
import type { Api } from "../../api/types";
import { MessageBox } from "../../parts/message";
import { MessageDraft } from "../../parts/message/draft";
import { RequestCard } from "../../parts/request-card";
import { Button } from "../../ui/button";
import { isTouch, isWide } from "../../ui/media";
import { toastError } from "../../ui/toast";
import { contextShare, modelName } from "./details";
import { Queue } from "./queue";
import type { Address, Status } from "./use-session";

interface Props {
  address: Address;
  status?: Status;
  onSent: () => void;
  onDetails: () => void;
}

export function Dock(props: Props): VNode {
  const { address, status } = props;
  const [ref, request] = [useRef<HTMLDivElement>(null), status?.requests[0]];
  // Whatever had the focus here has just gone. A phone's keyboard is not opened unasked.
  useLayoutEffect(() => {
    const [dock, focused] = [ref.current, document.activeElement];
    if (focused !== document.body && !dock?.contains(focused)) return;
    if (request || !isTouch)
      dock?.querySelector<HTMLElement>(request ? ".session-request" : "textarea")?.focus();
  }, [request?.request_id]);
  // Later than the screen's own focus on its title, from which the composer is a whole transcript away.
  useEffect(() => {
    if (!isTouch) ref.current?.querySelector("textarea")?.focus();
  }, []);
  return (
    <div class="session-dock column" ref={ref}>
      <Queue address={address} prompts={status?.prompts ?? []} isFolded={request !== undefined} />
      {status && request && (
        <Request
          key={request.request_id}
          address={address}
          request={request}
          total={status.requests.length}
        />
      )}
      <Composer {...props} isHidden={request !== undefined} />
    </div>
  );
}

interface RequestProps {
  address: Address;
  request: Api["PendingRequest"];
  total: number;
}

function Request({ address, request, total }: RequestProps): VNode {
  const title = request.kind === "approval" ? "Approval" : "Question";
  return (
    <section class="session-request card" aria-label={title} tabIndex={-1}>
      <header class="row">
        <h2 class="grows attention toned">
          {title} {total > 1 && <span class="count">1 of {total}</span>}
        </h2>
        <Button kind="quiet" icon={Square} onClick={() => stop(address)}>
          Stop
        </Button>
      </header>
      <RequestCard {...address} request={request} />
    </section>
  );
}

function Composer({ address, status, onSent, onDetails, isHidden }: Props & { isHidden: boolean }): VNode {
  const draft = MessageDraft.named(`session:${address.session}`);
  const isWorking = status?.state === "working";
  const send = (steer: boolean): Promise<void> =>
    draft.send(async (content) => {
      onSent();
      await post("/v1/repos/{repo}/sessions/{session}/prompt", address, { ...content, steer });
    });
  const hasChoice = isWorking && !draft.isEmpty;
  const placeholder = isWorking
    ? "Queue a message, or steer"
    : status?.live === "none"
      ? "Send a message to resume"
      : "Message the agent";
  return (
    <form
      class="composer"
      hidden={isHidden}
      onSubmit={(event) => {
        event.preventDefault();
        send(false).catch(toastError);
      }}
    >
      <MessageBox draft={draft} placeholder={placeholder} rows={1}>
        {status?.model && (isWide.value || !hasChoice) && (
          <button type="button" class="button quiet model" onClick={onDetails}>
            <span class="clipped">
              {modelName(status.model)}
              {isWide.value && status.usage?.context_size
                ? ` · ${contextShare(status.usage)} of context`
                : ""}
            </span>
          </button>
        )}
        {/* Stop never moves to where another button was, so a second tap cannot land on it. */}
        <div class="composer-actions">
          {hasChoice && (
            <Button
              icon={isWide.value ? CornerDownRight : undefined}
              disabled={!draft.isReady}
              onClick={() => send(true)}
            >
              Steer
            </Button>
          )}
          {isWorking && <Button icon={Square} label="Stop" onClick={() => stop(address)} />}
          <Button
            submits
            kind="primary"
            icon={isWorking ? ListEnd : ArrowUp}
            label={isWorking ? "Queue" : "Send"}
            busy={draft.isSending.value}
            disabled={!draft.isReady}
          >
            {isWorking && isWide.value && "Queue"}
          </Button>
        </div>
      </MessageBox>
    </form>
  );
}

function stop(address: Address): Promise<unknown> {
  return post("/v1/repos/{repo}/sessions/{session}/cancel", address);
}
