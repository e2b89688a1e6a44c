import { useState } from "preact/hooks";
import { get } from "../../api/http";
import { watch } from "../../api/link";
import type { Api } from "../../api/types";
import { useTranscript } from "../../parts/transcript";
import type { TranscriptStore } from "../../parts/transcript/store";

/** What names a session in the API's paths. */
export type Address = { repo: string; session: string };
export type Status = Api["SessionStatus"];

interface Followed {
  store: TranscriptStore;
  /** Undefined until the transcript has caught up. */
  status?: Status;
  /** Goes up when a tool call has ended, after which the files may be different. */
  callsEnded: number;
}

export function useSession(address: Address): Followed {
  const [status, setStatus] = useState<Status>();
  const [callsEnded, setCallsEnded] = useState(0);
  const store = useTranscript(
    {
      page: (stretch, signal) =>
        get("/api/repos/{repo}/sessions/{session}/transcript", { ...address, ...stretch }, signal),
      watch: ({ cursor, onBatch, onFailure }) =>
        watch("WatchSession", {
          request: () => ({ ...address, cursor: cursor() }),
          onReply: (reply) => {
            if (reply._tag === "StatusChanged") return setStatus(reply.status);
            onBatch(reply.batch);
            if (reply.batch.changes.some(endsCall)) setCallsEnded((count) => count + 1);
          },
          onFailure,
        }),
    },
    [address.repo, address.session],
  );
  return { store, status, callsEnded };
}

function endsCall(change: Api["TranscriptChange"]): boolean {
  return change.op === "put" && typeof change.entries[0]?.result === "boolean";
}
