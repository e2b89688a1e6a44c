import { ChevronRight, type IconNode } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../../ui/icon";

interface Props {
  icon: IconNode;
  spins?: boolean;
  line: ComponentChildren;
  /** Until the reader says otherwise. */
  startsOpen?: boolean;
  /** Drawn only while it is open. */
  children: ComponentChildren;
}

/** One quiet line, which opens. */
export function Fold({ icon, spins, line, startsOpen = false, children }: Props): VNode {
  const [choice, choose] = useState<boolean>();
  const isOpen = choice ?? startsOpen;
  return (
    <>
      <button type="button" class="fold-line" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        <Icon of={icon} spins={spins} />
        {line}
        <Icon of={ChevronRight} />
      </button>
      {isOpen && <div class="fold-body">{children}</div>}
    </>
  );
}
