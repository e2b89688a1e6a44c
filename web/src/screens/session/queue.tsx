import { useSignal } from "@preact/signals";
import { ArrowUp, Clock, X } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../../api/http";
import type { Api } from "../../api/types";
import { count } from "../../format";
import { Button } from "../../ui/button";
import { FormDialog } from "../../ui/dialog";
import { TextArea } from "../../ui/fields";
import { Icon } from "../../ui/icon";
import type { Address } from "./use-session";

type Prompt = Api["QueuedPrompt"];
type Edit = { text: string } | { position: number } | { remove: true };

interface Props {
  address: Address;
  prompts: Prompt[];
  /** On a phone it gives its room to a request. */
  isFolded: boolean;
}

/** The messages that the agent has not been sent yet. */
export function Queue({ address, prompts, isFolded }: Props): VNode {
  // Kept here, so that what was typed is still there if the agent takes the message meanwhile.
  const [edited, setEdited] = useState<Prompt>();
  const change = ({ message_id }: Prompt, edit: Edit): Promise<unknown> =>
    post("/api/repos/{repo}/sessions/{session}/queue/{message}", { ...address, message: message_id }, edit);
  return (
    <>
      {prompts.length > 0 && (
        <ol class={isFolded ? "session-queue folded" : "session-queue"} aria-label="Queued messages">
          {prompts.map((prompt, place) => (
            <li key={prompt.message_id}>
              <button type="button" class="grows" title="Edit" onClick={() => setEdited(prompt)}>
                <Icon of={Clock} />
                <span class="unseen">Edit: </span>
                <span class="clipped">{prompt.text}</span>
                {prompt.attachments > 0 && (
                  <span class="badge neutral">{count(prompt.attachments, "file")}</span>
                )}
              </button>
              {place > 0 && (
                <Button
                  kind="quiet"
                  icon={ArrowUp}
                  label="Move up"
                  onClick={() => change(prompt, { position: place - 1 })}
                />
              )}
              <Button kind="quiet" icon={X} label="Remove" onClick={() => change(prompt, { remove: true })} />
            </li>
          ))}
        </ol>
      )}
      {edited && (
        <EditDialog
          prompt={edited}
          onSave={(text) => change(edited, { text })}
          onClose={() => setEdited(undefined)}
        />
      )}
    </>
  );
}

interface EditProps {
  prompt: Prompt;
  onSave: (text: string) => Promise<unknown>;
  onClose: () => void;
}

function EditDialog({ prompt, onSave, onClose }: EditProps): VNode {
  const text = useSignal(prompt.text);
  return (
    <FormDialog
      title="Edit queued message"
      verb="Save"
      disabled={!text.value.trim() && prompt.attachments === 0}
      onSubmit={() => onSave(text.value)}
      onClose={onClose}
    >
      <TextArea label="Queued message" value={text} autofocus />
    </FormDialog>
  );
}
