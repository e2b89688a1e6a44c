import type { VNode } from "preact";
import { useCallback, useEffect, useRef } from "preact/hooks";
import { get } from "../../api/http";
import { type Loaded, useLoad } from "../../api/use-load";
import { type ChangedFile, DiffView, type LoadFile } from "../../parts/diff";
import { Pending } from "../../ui/notice";
import type { Address } from "./use-session";

/** Each reading starts git in a sandbox, so a run of quick tool calls gets one. */
const GATHER_MS = 1000;

/** Read again soon after `news` changes, and when the owner comes back, perhaps from an editor. */
export function useChangedFiles(address: Address, news: string): Loaded<ChangedFile[]> {
  const reading = useRef<Promise<unknown>>(undefined);
  const files = useLoad((signal) => {
    const read = get("/api/repos/{repo}/sessions/{session}/diff", address, signal);
    reading.current = read.catch(() => undefined);
    return read;
  }, []);
  const isDue = useRef(false);
  const readSoon = async (): Promise<void> => {
    if (isDue.current) return;
    isDue.current = true;
    await Promise.all([reading.current, new Promise((resume) => setTimeout(resume, GATHER_MS))]);
    isDue.current = false;
    files.reload();
  };
  useEffect(() => {
    addEventListener("focus", readSoon);
    return () => {
      removeEventListener("focus", readSoon);
      void readSoon();
    };
  }, [news]);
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
