import type { VNode } from "preact";

/** A message of the hub, which starts in lower case and puts code in backticks. */
export function Words({ text }: { text: string }): VNode {
  // A first word with other characters may be a name or a path, which stays as it is.
  const sentence = text.replace(
    /^(?:[a-z]+|set-up)(?=[ ,:;]|$)/,
    (word) => word.charAt(0).toUpperCase() + word.slice(1),
  );
  return <>{sentence.split(/`([^`]+)`/).map((part, place) => (place % 2 ? <code>{part}</code> : part))}</>;
}
