import { Columns2, FileCheck, ListTree, Rows2 } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { count } from "../../format";
import { stored } from "../../stored";
import { Button } from "../../ui/button";
import { Dialog } from "../../ui/dialog";
import { Empty } from "../../ui/notice";
import { LineCounts } from "../line-counts";
import { type Destination, FileList } from "./file-list";
import { FileTree } from "./file-tree";
import type { Line } from "./patch";
import type { ChangedFile, LoadFile, Note, Place } from "./types";
import "./diff.css";

export type { ChangedFile, Destination, Line, LoadFile, Note, Place };

const SPLIT_FROM_PX = 820;
const TREE_FROM_PX = 1080;
const NO_NOTES: Note[] = [];

const prefersSplit = stored("diff-split", true);

interface Props {
  /** With each new list, the files in view are read again. */
  files: readonly ChangedFile[];
  loadFile: LoadFile;
  notes?: readonly Note[];
  /** Lets the reader choose a line to comment on. */
  onComment?: (place: Place, line: Line) => void;
  /** Each new one is scrolled to. */
  destination?: Destination;
  /** In the bar above the diff. */
  tools?: ComponentChildren;
}

/** Fills a flex column and scrolls by itself. Its own width, not the window's, decides its layout. */
export function DiffView({ files, loadFile, notes = NO_NOTES, onComment, destination, tools }: Props): VNode {
  const root = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    // A hidden view keeps its layout.
    const measure = (): void => setWidth((last) => root.current?.clientWidth || last);
    const observer = new ResizeObserver(measure);
    if (root.current) observer.observe(root.current);
    measure();
    return () => observer.disconnect();
  }, []);
  const [isPicking, setPicking] = useState(false);
  const [topFile, setTopFile] = useState<string>();
  const [goal, setGoal] = useState(destination);
  useLayoutEffect(() => setGoal(destination), [destination]);

  const [hasTree, canSplit] = [width >= TREE_FROM_PX, width >= SPLIT_FROM_PX];
  const pick = (path: string): void => {
    setPicking(false);
    setGoal({ path });
  };
  const tree = <FileTree files={files} notes={notes} current={topFile} onPick={pick} />;
  const summary = (
    <>
      {count(files.length, "file")} <LineCounts of={files} />
    </>
  );
  return (
    <div class={canSplit ? "diff roomy" : "diff"} ref={root}>
      {files.length === 0 && <Empty icon={FileCheck} title="No changes" />}
      {files.length > 0 && width > 0 && (
        <>
          <div class="diff-bar">
            {hasTree ? (
              <p>{summary}</p>
            ) : (
              <Button kind="quiet" icon={ListTree} onClick={() => setPicking(true)}>
                {summary}
              </Button>
            )}
            <span class="grows" />
            {tools}
            {canSplit && (
              <Button
                kind="quiet"
                icon={prefersSplit.value ? Rows2 : Columns2}
                label={prefersSplit.value ? "Show in one column" : "Show side by side"}
                onClick={() => {
                  prefersSplit.value = !prefersSplit.value;
                }}
              />
            )}
          </div>
          <div class="diff-panes">
            {hasTree && tree}
            <FileList
              files={files}
              loadFile={loadFile}
              notes={notes}
              isSplit={canSplit && prefersSplit.value}
              destination={goal}
              onComment={onComment}
              onTopFile={setTopFile}
            />
          </div>
        </>
      )}
      {isPicking && (
        <Dialog title="Changed files" onClose={() => setPicking(false)}>
          {tree}
        </Dialog>
      )}
    </div>
  );
}
