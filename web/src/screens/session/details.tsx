import { Power } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get, post } from "../../api/http";
import type { Api } from "../../api/types";
import { useLoad } from "../../api/use-load";
import { compact, dollars } from "../../format";
import { Button } from "../../ui/button";
import { Dialog } from "../../ui/dialog";
import { FactList } from "../../ui/fact-list";
import { Select } from "../../ui/fields";
import { Notice } from "../../ui/notice";
import type { Address, Status } from "./use-session";

const THINKING: [Api["Thinking"], string][] = [
  ["off", "Off"],
  ["minimal", "Minimal"],
  ["low", "Low"],
  ["medium", "Medium"],
  ["high", "High"],
  ["xhigh", "Very high"],
  ["max", "Most"],
];

interface Props {
  address: Address;
  status: Status;
  onClose: () => void;
}

export function DetailsDialog({ address, status, onClose }: Props): VNode {
  const [error, setError] = useState<string>();
  const fail = (error: Error): void => setError(error.message);
  const end = (): Promise<void> =>
    post("/v1/repos/{repo}/sessions/{session}/close", address).then(onClose, fail);
  return (
    <Dialog title="Session" onClose={onClose}>
      <div class="stack">
        <ModelFields address={address} status={status} onError={fail} />
        <div class="card">
          <Facts id={address.session} usage={status.usage ?? {}} />
        </div>
        {error && <Notice tone="danger" text={error} />}
        {status.live !== "none" && (
          <footer class="session-end">
            <p class="detail grows">
              {status.state !== "idle" && "This stops the turn. "}
              {status.live === "tui" && "It ends in its terminal too. "}An ended session resumes with your
              next message.
            </p>
            <Button kind="danger" icon={Power} onClick={end}>
              End session
            </Button>
          </footer>
        )}
      </div>
    </Dialog>
  );
}

function ModelFields({
  address,
  status,
  onError,
}: Omit<Props, "onClose"> & { onError: (error: Error) => void }): VNode {
  const isLive = status.live !== "none";
  const { data } = useLoad(
    async (signal) =>
      isLive ? get("/v1/repos/{repo}/sessions/{session}/models", address, signal) : undefined,
    [isLive, status.model?.provider],
  );
  // The status tells of a change only once the running turn is over.
  const [wish, setWish] = useState<Api["ConfigChange"]>({});
  const [model, thinking] = [wish.model ?? status.model, wish.thinking ?? status.thinking];
  const change = (config: Api["ConfigChange"]): void => {
    setWish({ ...wish, ...config });
    post("/v1/repos/{repo}/sessions/{session}/config", address, { config }).catch((error) => {
      setWish(wish);
      onError(error);
    });
  };
  const offered = data?.models.flatMap(({ provider, models }) =>
    models.map(({ id }) => ({ provider, model: id })),
  );
  const routes = new Map(
    [...(offered ?? []), ...(model ? [model] : [])].map((route) => [modelName(route), route]),
  );
  return (
    <>
      <div class="fields session-model">
        <Select
          label="Model"
          value={model ? modelName(model) : ""}
          options={[...routes.keys()].map((name) => [name, name])}
          disabled={!isLive}
          onChange={(name) => change({ model: routes.get(name) })}
        />
        <Select
          label="Thinking"
          value={thinking ?? ""}
          options={thinking ? THINKING : [["", "Default"] as const, ...THINKING]}
          disabled={!isLive}
          onChange={(level) => level && change({ thinking: level })}
        />
      </div>
      <p class="detail">
        {isLive ? "A change applies from the next turn." : "Resume the session to change these."}
      </p>
    </>
  );
}

function Facts({ id, usage }: { id: string; usage: Partial<Api["Usage"]> }): VNode {
  const { context_size, input_tokens, output_tokens, cost_usd } = usage;
  return (
    <FactList
      facts={{
        Context: context_size && `${contextShare(usage)} of ${compact(context_size)} tokens`,
        Tokens: input_tokens && `${compact(input_tokens)} in, ${compact(output_tokens ?? 0)} out`,
        Cost: typeof cost_usd === "number" ? dollars(cost_usd) : "Not reported",
        Id: id,
      }}
    />
  );
}

export function modelName({ provider, model }: Api["ModelRoute"]): string {
  return model === "default" ? `${provider}` : `${provider} · ${model}`;
}

export function contextShare({ context_used, context_size }: Partial<Api["Usage"]>): string {
  return `${Math.ceil((100 * (context_used ?? 0)) / (context_size || 1))}%`;
}
