import { Trash2 } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { post } from "../../api/http";
import { AddRepo } from "../../parts/add-repo";
import { repoList } from "../../state/inbox";
import { Button } from "../../ui/button";
import { FormDialog } from "../../ui/dialog";
import { Section } from "../../ui/section";

export function Repositories(): VNode {
  const [removing, setRemoving] = useState<string>();
  const all = repoList.value;
  return (
    <Section title="Repositories">
      {all.length > 0 && (
        <ul class="list">
          {all.map(({ name, path, setup }) => (
            <li key={name} class="list-row">
              <div class="grows">
                {name}
                <p class="detail">{path}</p>
                {setup && (
                  <p class="detail">
                    Lands on <code>{setup.target}</code>{" "}
                    {setup.checks.length > 0 ? (
                      <>
                        after <code>{setup.checks.join(" && ")}</code>
                      </>
                    ) : (
                      "with no checks"
                    )}
                  </p>
                )}
              </div>
              <Button kind="quiet" icon={Trash2} label={`Remove ${name}`} onClick={() => setRemoving(name)} />
            </li>
          ))}
        </ul>
      )}
      <AddRepo />
      {removing && (
        <FormDialog
          title={`Remove ${removing}?`}
          verb="Remove"
          dangerous
          onSubmit={() => post("/api/repos/{repo}/remove", { repo: removing })}
          onClose={() => setRemoving(undefined)}
        >
          <p class="muted">
            The hub stops scheduling it. Its files and tasks stay, and come back if you add it again.
          </p>
        </FormDialog>
      )}
    </Section>
  );
}
