import type { VNode } from "preact";
import { post } from "../api/http";
import { lastRepo } from "../state/inbox";
import { draft } from "../stored";
import { Button, useAction } from "../ui/button";
import { toast, toastError } from "../ui/toast";

export function AddRepo(): VNode {
  const path = draft("repository");
  const [busy, add] = useAction(async () => {
    const { name, warnings } = await post("/api/repos", {}, { path: path.value });
    path.value = "";
    lastRepo.value = name;
    if (warnings.length === 0) toast(`Added ${name}.`);
    else toastError([`Added ${name}, but:`, ...warnings].join("\n"));
  });
  return (
    <form
      class="row"
      onSubmit={(event) => {
        event.preventDefault();
        add();
      }}
    >
      <input
        class="grows"
        aria-label="Path of a git checkout on the hub's machine"
        placeholder="~/code/app"
        autocapitalize="off"
        spellcheck={false}
        required
        value={path}
        onInput={(event) => {
          path.value = event.currentTarget.value;
        }}
      />
      <Button submits busy={busy}>
        Add repository
      </Button>
    </form>
  );
}
