import { CircleAlert, Compass } from "lucide";
import type { VNode } from "preact";
import { Button } from "../ui/button";
import { Empty } from "../ui/notice";
import { reloadOnceSent } from "./installed";
import { Screen } from "./screen";

export function Broken({ reason }: { reason: string }): VNode {
  return (
    <Screen title="Error">
      <Empty icon={CircleAlert} title="This screen cannot be shown">
        <p>{reason}</p>
        <Button onClick={reloadOnceSent}>Reload</Button>
      </Empty>
    </Screen>
  );
}

export function NotFound({ what = "such page" }: { what?: string }): VNode {
  return (
    <Screen title="Not found">
      <Empty icon={Compass} title={`There is no ${what}`}>
        <a class="button plain" href="/">
          Go to the inbox
        </a>
      </Empty>
    </Screen>
  );
}
