import { ChevronDown, ChevronRight, MessageSquare } from "lucide";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Icon } from "../../ui/icon";
import { visible } from "../../ui/visible";
import { LineCounts } from "../line-counts";
import { type TreeRow, treeRows } from "./tree";
import type { ChangedFile, Note } from "./types";
import { useWindow } from "./use-window";

const FILTER_FROM_FILES = 9;
const MAX_INDENTS = 8;

interface Props {
  files: readonly ChangedFile[];
  notes: readonly Note[];
  /** The path of the file at the top of the diff. */
  current?: string;
  onPick: (path: string) => void;
}

export function FileTree({ files, notes, current, onPick }: Props): VNode {
  const [filter, setFilter] = useState("");
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => {
    const wanted = filter.trim().toLowerCase();
    return treeRows(
      files.filter(({ path }) => path.toLowerCase().includes(wanted)),
      wanted ? new Set() : folded,
    );
  }, [files, filter, folded]);
  const scroller = useRef<HTMLDivElement>(null);
  const list = useWindow(scroller, rows, () => 30);
  useEffect(() => {
    const index = rows.findIndex(({ key }) => key === current);
    if (index >= 0) list.scrollToIndex(index);
  }, [current, filter]);

  const pick = ({ key, file }: TreeRow): void => {
    const next = new Set(folded);
    if (file) onPick(key);
    else setFolded(next.delete(key) ? next : next.add(key));
  };
  const items = list.getVirtualItems();
  return (
    <nav class="file-tree" aria-label="Changed files">
      {files.length >= FILTER_FROM_FILES && (
        <input
          type="search"
          aria-label="Filter files"
          placeholder="Filter files"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      <div class="diff-scroller" ref={scroller}>
        {rows.length === 0 && <p class="detail">No file matches.</p>}
        <div style={{ height: `${list.getTotalSize()}px`, paddingTop: `${items[0]?.start ?? 0}px` }}>
          {items.map(({ index }) => {
            const row = rows[index];
            if (!row) return null;
            const { key, name, depth, file } = row;
            return (
              <button
                key={key}
                type="button"
                ref={list.measureElement}
                data-index={index}
                title={visible(key)}
                aria-current={key === current || undefined}
                aria-expanded={file ? undefined : !folded.has(key)}
                style={{ "--depth": Math.min(depth, MAX_INDENTS) }}
                onClick={() => pick(row)}
              >
                {!file && <Icon of={folded.has(key) ? ChevronRight : ChevronDown} />}
                <span class="clipped grows">{visible(name)}</span>
                {notes.some(({ path }) => path === key) && <Icon of={MessageSquare} />}
                {file && <LineCounts of={[file]} />}
              </button>
            );
          })}
        </div>
      </div>
    </nav>
  );
}
