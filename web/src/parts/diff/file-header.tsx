import { ChevronDown, ChevronRight } from "lucide";
import type { VNode } from "preact";
import { Icon } from "../../ui/icon";
import { visible } from "../../ui/visible";
import { LineCounts } from "../line-counts";
import type { Patch } from "./patch";
import { whyFolded } from "./rows";
import type { ChangedFile } from "./types";

interface Props {
  file: ChangedFile;
  status?: Patch["status"];
  isOpen: boolean;
  onToggle: () => void;
}

export function FileHeader({ file, status, isOpen, onToggle }: Props): VNode {
  const path = visible(file.path);
  const nameStart = path.lastIndexOf("/") + 1;
  const folded = isOpen ? undefined : whyFolded(file);
  return (
    <button type="button" class="diff-file" aria-expanded={isOpen} onClick={onToggle}>
      <Icon of={isOpen ? ChevronDown : ChevronRight} />
      <span class="grows">
        <span class="muted">{path.slice(0, nameStart)}</span>
        <b>{path.slice(nameStart)}</b>
        {file.renamed_from && <small>renamed from {visible(file.renamed_from)}</small>}
      </span>
      {status === "added" && <span class="badge success">new</span>}
      {status === "deleted" && <span class="badge danger">deleted</span>}
      {folded && <span class="badge neutral">{folded}</span>}
      <LineCounts of={[file]} />
    </button>
  );
}
