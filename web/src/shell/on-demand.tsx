import { signal, untracked, useSignalEffect } from "@preact/signals";
import { type AnyComponent, h, type VNode } from "preact";
import { lazy } from "preact-iso";
import { connection } from "../api/link";
import { Pending } from "../ui/notice";
import { Broken } from "./broken";
import { Screen } from "./screen";

/** The screen before stays for this long, so that a quick download shows no empty one between the two. */
const LINGER_MS = 300;

/** A screen that is downloaded when it is first opened. */
export function onDemand(
  load: () => Promise<{ default: (params: never) => VNode }>,
): (params: never) => unknown {
  const [screen, hasFailed] = [signal<AnyComponent | undefined>(undefined), signal(false)];
  // A browser may never ask again for a module that it once failed to get, so none is asked of an absent hub.
  const download = async (): Promise<void> => {
    if (connection.value === "reconnecting") return;
    try {
      screen.value = (await load()).default as AnyComponent;
    } catch {
      hasFailed.value = true;
    }
  };
  function Downloading(): VNode {
    useSignalEffect(() => void download());
    return (
      <Screen title="Loading">
        <Pending />
      </Screen>
    );
  }
  function OnDemand(params: object): VNode {
    if (screen.value) return h(screen.value, params);
    return hasFailed.value ? <Broken reason="It could not be downloaded." /> : <Downloading />;
  }
  return lazy(async () => {
    await Promise.race([untracked(download), new Promise((giveWay) => setTimeout(giveWay, LINGER_MS))]);
    return OnDemand;
  });
}
