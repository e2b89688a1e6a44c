import { CircleAlert, type IconNode, Info, LoaderCircle } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { Icon } from "./icon";
import { Words } from "./words";

export type Tone = "neutral" | "working" | "attention" | "danger" | "success";

interface NoticeProps {
  tone?: Tone;
  text: string;
  children?: ComponentChildren;
}

export function Notice({ tone = "neutral", text, children }: NoticeProps): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon of={tone === "danger" || tone === "attention" ? CircleAlert : Info} />
      <p>
        <Words text={text} />
      </p>
      {children}
    </div>
  );
}

interface PendingProps {
  error?: string;
  /** Shown after a moment, as something that was just created may be on its way. */
  missing?: string;
}

/** Stands in for something that has not arrived: why not, or a spinner that appears only if it takes a while. */
export function Pending({ error, missing }: PendingProps): VNode {
  if (error) return <Notice tone="danger" text={error} />;
  if (missing) return <p class="pending missing">{missing}</p>;
  return (
    <div class="pending" role="status" aria-label="Loading">
      <Icon of={LoaderCircle} spins />
    </div>
  );
}

interface EmptyProps {
  icon: IconNode;
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <Icon of={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}
