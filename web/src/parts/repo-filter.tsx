import type { VNode } from "preact";
import { repoOptions } from "../state/inbox";
import { Select } from "../ui/fields";

/** Narrows a screen to one repository, where there are several. Empty stands for all. */
export function RepoFilter({
  repo,
  onChange,
}: {
  repo: string;
  onChange: (repo: string) => void;
}): VNode | null {
  if (repoOptions.value.length < 2 && !repo) return null;
  return (
    <div class="repo-filter">
      <Select
        label="Repository"
        hidesLabel
        value={repo}
        options={[["", "All repositories"], ...repoOptions.value]}
        onChange={onChange}
      />
    </div>
  );
}
