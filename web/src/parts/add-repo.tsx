import type { VNode } from "preact";
import { post } from "../api/http";
import { lastRepo } from "../state/inbox";
import { draft } from "../stored";
import { Button, useAction } from "../ui/button";
import { Form, TextInput } from "../ui/fields";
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
    <Form class="row" onSubmit={add}>
      <TextInput
        label="Path of a git checkout on the hub's machine"
        placeholder="~/code/app"
        isLiteral
        required
        value={path}
      />
      <Button submits busy={busy}>
        Add repository
      </Button>
    </Form>
  );
}
