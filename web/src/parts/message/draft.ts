import { type Signal, signal } from "@preact/signals";
import type { Api } from "../../api/types";
import { draft } from "../../stored";
import { type Attachment, checkTotal, read } from "./attachments";

const drafts = new Map<string, MessageDraft>();

/** A message that is being written. Its text survives a reload, and its attachments a change of screen. */
export class MessageDraft {
  readonly text: Signal<string>;
  readonly attachments = signal<Attachment[]>([]);
  /** How many files are still being read. */
  readonly reading = signal(0);
  readonly isSending = signal(false);
  /** Why a file was not attached. */
  readonly refusals = signal<string[]>([]);

  static named(name: string): MessageDraft {
    const known = drafts.get(name) ?? new MessageDraft(name);
    drafts.set(name, known);
    return known;
  }

  private constructor(name: string) {
    this.text = draft(name);
  }

  get isEmpty(): boolean {
    return !this.text.value.trim() && this.attachments.value.length === 0;
  }

  get isReady(): boolean {
    return !this.isEmpty && this.reading.value === 0;
  }

  async attach(files: File[]): Promise<void> {
    this.refusals.value = [];
    this.reading.value += files.length;
    for (const file of files) {
      try {
        const attachment = await read(file);
        const all = [...this.attachments.value, attachment];
        checkTotal(all);
        this.attachments.value = all;
      } catch (error) {
        this.refusals.value = [...this.refusals.value, (error as Error).message];
      }
      this.reading.value--;
    }
  }

  detach(unwanted: Attachment[]): void {
    this.attachments.value = this.attachments.value.filter((attachment) => !unwanted.includes(attachment));
  }

  /** Forgets the message once `deliver` has succeeded, but not what was added to it meanwhile. */
  async send(deliver: (content: Api["MessageContent"]) => Promise<void>): Promise<void> {
    if (!this.isReady || this.isSending.value) return;
    const [text, attachments] = [this.text.value, this.attachments.value];
    const images = attachments.flatMap(({ image }) => image ?? []);
    const files = attachments.flatMap(({ name, text }) => (text === undefined ? [] : { name, text }));
    this.isSending.value = true;
    try {
      await deliver({ text: text.trimEnd(), images, files });
      if (this.text.value.startsWith(text)) this.text.value = this.text.value.slice(text.length);
      this.detach(attachments);
      this.refusals.value = [];
    } finally {
      this.isSending.value = false;
    }
  }
}
