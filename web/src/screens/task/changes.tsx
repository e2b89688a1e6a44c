import { RefreshCw } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get } from "../../api/http";
import type { Loaded } from "../../api/use-load";
import { count } from "../../format";
import { keyOf, quoted } from "../../parts/comments";
import {
  type Destination,
  DiffView,
  type Line,
  type LoadFile,
  type Note,
  type Place,
} from "../../parts/diff";
import { Button } from "../../ui/button";
import { isTouch } from "../../ui/media";
import { Notice, Pending } from "../../ui/notice";
import { CommentCard } from "./comment-card";
import { EarlierComments } from "./comment-list";
import { FindingCard, findingKey, isOnDiff } from "./findings";
import type { Changes, Review, TaskProps } from "./types";
import type { Comments } from "./use-comments";

interface Props extends TaskProps {
  changes: Loaded<Changes>;
  comments: Comments;
  review?: Review;
  destination?: Destination;
}

export function ChangesTab({ repo, task, changes, comments, review, destination }: Props): VNode {
  const [isListing, setListing] = useState(false);
  const shown = changes.data;
  if (!shown) {
    return (
      <div class="column stack">
        <Pending error={changes.error} />
        {changes.error && <Button onClick={changes.reload}>Try again</Button>}
      </div>
    );
  }
  const { commit, files } = shown;
  const loadFile: LoadFile = (path, signal) => {
    const renamed_from = files.find((file) => file.path === path)?.renamed_from ?? undefined;
    const params = { repo, id: task.id, path, renamed_from, commit: commit ?? undefined };
    return get("/api/repos/{repo}/items/{id}/changes/file", params, signal);
  };
  const startComment = (place: Place, { text }: Line): void =>
    comments.edit({ ...place, commit: commit ?? "", code: quoted(text), text: "" });

  const findings = (review?.findings ?? []).flatMap((finding, index): Note[] => {
    if (!review || !isOnDiff(review, finding, shown)) return [];
    const place = { path: finding.file ?? "", side: "new", line: finding.line ?? 0 } as const;
    return [{ ...place, key: findingKey(index), content: <FindingCard finding={finding} /> }];
  });
  const own = comments.all
    .filter((comment) => comment.commit === commit)
    .map(
      (comment): Note => ({
        ...comment,
        key: keyOf(comment),
        content: <CommentCard comment={comment} comments={comments} />,
      }),
    )
    .sort((a, b) => a.key.localeCompare(b.key));
  const earlier = comments.all.filter((comment) => comment.commit !== commit);
  const canComment = commit && task.actions?.includes("rework");
  return (
    <>
      {earlier.length > 0 && (
        <div class="changes-notice">
          <Notice
            tone="attention"
            text={`The task has moved on since ${count(earlier.length, "comment")} of yours.`}
          >
            <Button onClick={() => setListing(true)}>Read</Button>
          </Notice>
          {isListing && (
            <EarlierComments earlier={earlier} comments={comments} onClose={() => setListing(false)} />
          )}
        </div>
      )}
      <DiffView
        key={commit}
        files={files}
        loadFile={loadFile}
        notes={[...findings, ...own]}
        onComment={canComment ? startComment : undefined}
        destination={destination}
        tools={
          commit ? (
            <p class="changes-commit">
              {canComment && own.length === 0 && (
                <span class="changes-hint">{isTouch ? "Tap to comment" : "Click a line to comment"}</span>
              )}
              <code title="The task's commit">{commit.slice(0, 7)}</code>
            </p>
          ) : (
            <Button kind="quiet" icon={RefreshCw} onClick={changes.reload}>
              In progress
            </Button>
          )
        }
      />
    </>
  );
}
