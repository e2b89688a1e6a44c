// What the reviewing agent found.

import { Check } from "lucide";
import type { VNode } from "preact";
import type { Api } from "../../api/types";
import { Button } from "../../ui/button";
import { Icon } from "../../ui/icon";
import { Markdown } from "../../ui/markdown";
import type { Tone } from "../../ui/notice";
import { visible } from "../../ui/visible";
import type { Review } from "./types";

type Finding = Api["Finding"];

const TONES: Record<Finding["severity"], Tone> = { critical: "danger", major: "attention", minor: "neutral" };

export const findingKey = (index: number): string => `finding ${index}`;

export function FindingCard({ finding, onShow }: { finding: Finding; onShow?: () => void }): VNode {
  const { severity, blocks, pre_existing, file, line, summary, trigger } = finding;
  const facts = [blocks && "blocks the merge", pre_existing && "was there before"];
  const place = file && `${visible(file)}${line ? `:${line}` : ""}`;
  return (
    <div class={`line-note finding ${TONES[severity]}`}>
      <div class="row">
        <p class="detail grows">
          <b class="toned">Reviewer: {severity}</b>
          {facts.map((fact) => fact && ` · ${fact}`)}
          <br />
          {place}
        </p>
        {onShow && <Button onClick={onShow}>Show</Button>}
      </div>
      <Markdown text={trigger ? `${summary}\n*When:* ${trigger}` : summary} />
    </div>
  );
}

interface Props {
  review: Review;
  /** What shows a finding on the diff, if it is there. */
  showerOf: (index: number) => (() => void) | undefined;
}

export function ReviewReport({ review, showerOf }: Props): VNode {
  return (
    <div class="stack review-report">
      {review.summary && <Markdown text={review.summary} />}
      {review.findings.map((finding, index) => (
        <FindingCard key={findingKey(index)} finding={finding} onShow={showerOf(index)} />
      ))}
      <ul class="detail">
        {review.verified.map((fact) => (
          <li key={fact} class="success">
            <Icon of={Check} /> {fact}
          </li>
        ))}
      </ul>
    </div>
  );
}

/** Whether the finding can be drawn on this diff. */
export function isOnDiff(
  review: Review,
  { file }: Finding,
  changes: { commit?: string | null; files: { path: string }[] },
): boolean {
  return review.sha === changes.commit && changes.files.some(({ path }) => path === file);
}
