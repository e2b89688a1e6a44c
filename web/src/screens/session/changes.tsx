import type { VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { get } from "../../api/http";
import { type Loaded, useLoad } from "../../api/use-load";
import { type ChangedFile, DiffView, type LoadFile } from "../../parts/diff";
import { Pending } from "../../ui/notice";
import type { Address } from "./use-session";

/** Each reading starts git in a sandbox, so a run of quick tool calls gets one. */
const GATHER_MS = 600;

/** Read again soon after `news` changes, and when the owner comes back, perhaps from an editor. */
export function useChangedFiles(address: Address, news: string): Loaded<ChangedFile[]> {
  const [readFor, setReadFor] = useState(news);
  const [isReading, setReading] = useState(true);
  const files = useLoad(
    async (signal) => {
      setReading(true);
      return get("/api/repos/{repo}/sessions/{session}/diff", address, signal).finally(
        () => signal.aborted || setReading(false),
      );
    },
    [readFor],
  );
  const [latest, isDue] = [useRef(news), news !== readFor && !isReading];
  latest.current = news;
  useEffect(() => {
    const timer = isDue ? setTimeout(() => setReadFor(latest.current), GATHER_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isDue]);
  useEffect(() => {
    addEventListener("focus", files.reload);
    return () => removeEventListener("focus", files.reload);
  }, []);
  return files;
}

export function Changes({ address, files }: { address: Address; files: Loaded<ChangedFile[]> }): VNode {
  const loadFile = useCallback<LoadFile>(
    (path, signal) => get("/api/repos/{repo}/sessions/{session}/diff/{path}", { ...address, path }, signal),
    [address],
  );
  return (
    <section class="session-changes" aria-label="Changes">
      {files.data ? (
        <DiffView files={files.data} loadFile={loadFile} tools={<p class="detail">Not committed</p>} />
      ) : (
        <Pending error={files.error} />
      )}
    </section>
  );
}
