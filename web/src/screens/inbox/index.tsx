import type { VNode } from "preact";
import { Screen } from "../../shell/screen";
import { inbox } from "../../state/inbox";

export function InboxScreen(): VNode {
  return (
    <Screen title="Inbox">
      {[...(inbox.value?.values() ?? [])].map(({ key, link }) => (
        <a key={key} href={link}>
          {link}
        </a>
      ))}
    </Screen>
  );
}
