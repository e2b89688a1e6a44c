import type { Api } from "../api/types";
import type { Tone } from "../ui/notice";

/** How a session stands, in a word or three. */
export function stateOf({
  live,
  state,
}: Pick<Api["SessionStatus"], "live" | "state">): [text: string, tone: Tone] {
  if (live === "none") return ["Ended", "neutral"];
  if (state === "blocked") return ["Waiting for you", "attention"];
  return state === "working" ? ["Working", "working"] : ["Ready", "success"];
}
