import type { VNode } from "preact";

/** A message of the hub, which starts in lower case and puts code in backticks. */
export function Words({ text }: { text: string }): VNode {
  const sentence = text.replace(/^[a-z](?=[a-z]*[ ,:;]|[a-z]*$)/, (letter) => letter.toUpperCase());
  return <>{sentence.split(/`([^`]+)`/).map((part, place) => (place % 2 ? <code>{part}</code> : part))}</>;
}
