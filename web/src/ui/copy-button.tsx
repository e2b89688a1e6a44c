import { Check, Copy } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "./button";

const COPIED_FOR_MS = 1500;

/** Nothing on plain HTTP, where a page has no clipboard. */
export function CopyButton({ text, isQuiet }: { text: string; isQuiet?: boolean }): VNode | null {
  const [isCopied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_FOR_MS);
  };
  if (!isSecureContext) return null;
  const name = isCopied ? "Copied" : "Copy";
  return (
    <Button kind={isQuiet ? "quiet" : "plain"} icon={isCopied ? Check : Copy} label={name} onClick={copy}>
      {!isQuiet && name}
    </Button>
  );
}
