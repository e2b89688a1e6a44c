import { Camera, FileText, type IconNode, LoaderCircle, Paperclip, X } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "../../ui/button";
import { TextArea } from "../../ui/fields";
import { Icon } from "../../ui/icon";
import { isTouch } from "../../ui/media";
import { Notice } from "../../ui/notice";
import type { MessageDraft } from "./draft";
import "./message.css";

interface Props {
  draft: MessageDraft;
  placeholder: string;
  rows: number;
  autofocus?: boolean;
  /** Beside the buttons that attach. */
  children?: ComponentChildren;
}

/** A message's text and attachments, for inside a form. With a keyboard, Enter submits that form. */
export function MessageBox({ draft, children, ...field }: Props): VNode {
  const isDragging = useDrops(draft);
  const paste = (event: ClipboardEvent): void => {
    const { files = [], types = [] } = event.clipboardData ?? {};
    // Office programs put a picture of the copied text beside the text.
    if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    void draft.attach([...files]);
  };
  return (
    <>
      {draft.refusals.value.length > 0 && <Notice tone="danger" text={draft.refusals.value.join("\n")} />}
      <div class={isDragging ? "message-box takes-drop" : "message-box"}>
        <Attached draft={draft} />
        <TextArea label="Message" value={draft.text} onKeyDown={submitOnEnter} onPaste={paste} {...field} />
        <div class="message-tools">
          <Picker draft={draft} icon={Paperclip} label="Attach files" multiple />
          {isTouch && (
            <Picker draft={draft} icon={Camera} label="Take a photo" accept="image/*" capture="environment" />
          )}
          {children}
        </div>
      </div>
    </>
  );
}

function Attached({ draft }: { draft: MessageDraft }): VNode | null {
  const [attachments, isReading] = [draft.attachments.value, draft.reading.value > 0];
  if (attachments.length === 0 && !isReading) return null;
  return (
    <ul class="attachments" aria-label="Attachments">
      {attachments.map((attachment, place) => {
        const { name, image } = attachment;
        return (
          <li key={place}>
            {image ? <img src={`data:${image.mime};base64,${image.data}`} alt="" /> : <Icon of={FileText} />}
            <span class="clipped">{name}</span>
            <Button
              kind="quiet"
              icon={X}
              label={`Remove ${name}`}
              onClick={() => draft.detach([attachment])}
            />
          </li>
        );
      })}
      {isReading && (
        <li>
          <Icon of={LoaderCircle} spins />
          <span>Reading&emsp;</span>
        </li>
      )}
    </ul>
  );
}

interface PickerProps {
  draft: MessageDraft;
  icon: IconNode;
  label: string;
  multiple?: boolean;
  accept?: string;
  capture?: "environment";
}

function Picker({ draft, icon, label, ...kinds }: PickerProps): VNode {
  const input = useRef<HTMLInputElement>(null);
  const take = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    void draft.attach([...(currentTarget.files ?? [])]);
    currentTarget.value = "";
  };
  return (
    <>
      <Button kind="quiet" icon={icon} label={label} onClick={() => input.current?.click()} />
      <input ref={input} type="file" hidden onChange={take} {...kinds} />
    </>
  );
}

/** Attaches the files that are dropped anywhere on the page. Says whether some are being dragged over it. */
function useDrops(draft: MessageDraft): boolean {
  const [isDragging, setDragging] = useState(false);
  useEffect(() => {
    const unwanted = new AbortController();
    const hear = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setDragging(event.type === "dragover" || (event.type === "dragleave" && event.relatedTarget !== null));
      if (event.type === "drop") void draft.attach([...event.dataTransfer.files]);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, hear, { signal: unwanted.signal });
    return () => unwanted.abort();
  }, [draft]);
  return isDragging;
}

function submitOnEnter(event: KeyboardEvent): void {
  // Safari says that the Enter which ends a composition is not part of it, but gives it this code.
  const isComposing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || isComposing || isTouch) return;
  event.preventDefault();
  (event.currentTarget as HTMLTextAreaElement).form?.requestSubmit();
}
