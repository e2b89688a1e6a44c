import { useSignal } from "@preact/signals";
import { Gauge } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { get, post, type Sent } from "../api/http";
import type { Api } from "../api/types";
import { useLoad } from "../api/use-load";
import { Button } from "../ui/button";
import { FormDialog } from "../ui/dialog";
import { TextInput } from "../ui/fields";
import { Section } from "../ui/section";
import { Limits } from "./limits";

interface Props {
  repo: string;
  id: string;
  scope: "task" | "plan";
  /** Whether it may yet spend anything. */
  isOpen: boolean;
  /** It is read again when these change. */
  inputs: readonly unknown[];
}

/** The limits on a task or a plan, and the way to change them. */
export function Budget({ repo, id, scope, isOpen, inputs }: Props): VNode | null {
  const params = { repo, id };
  const { data: limits, reload } = useLoad(
    (signal) => get("/api/repos/{repo}/items/{id}/budget", params, signal),
    inputs,
  );
  const [isChanging, setChanging] = useState(false);
  if (!limits || (limits.length === 0 && !isOpen)) return null;
  const own = limits.filter((limit) => limit.scope === scope);
  return (
    <Section title="Budget">
      <Limits limits={limits} />
      {isOpen && (
        <div class="row">
          <Button icon={Gauge} onClick={() => setChanging(true)}>
            {own.length > 0 ? "Change the budget" : "Set a budget"}
          </Button>
        </div>
      )}
      {isChanging && (
        <BudgetDialog
          scope={scope}
          limits={own}
          onSave={(changes) => post("/api/repos/{repo}/items/{id}/set-budget", params, changes).then(reload)}
          onClose={() => setChanging(false)}
        />
      )}
    </Section>
  );
}

interface DialogProps {
  scope: Props["scope"];
  limits: Api["BudgetLimit"][];
  onSave: (changes: Sent<"/api/repos/{repo}/items/{id}/set-budget">) => Promise<unknown>;
  onClose: () => void;
}

function BudgetDialog({ scope, limits, onSave, onClose }: DialogProps): VNode {
  const cost = useLimit(limits, "cost", "Cost, in dollars", "2.50");
  const tokens = useLimit(limits, "tokens", "Tokens", "500k");
  const time = useLimit(limits, "time", "Agent time", "90m");
  const save = (): Promise<unknown> =>
    onSave({ cost: cost.change, tokens: tokens.change, time: time.change });
  return (
    <FormDialog title={`The ${scope}'s budget`} verb="Save" onSubmit={save} onClose={onClose}>
      <div class="fields">
        {cost.field}
        {tokens.field}
        {time.field}
      </div>
      <p class="detail">
        {scope === "task"
          ? "An empty field leaves it to the repository's settings."
          : "An empty field sets no limit."}{" "}
        A running agent heeds a change at once.
      </p>
    </FormDialog>
  );
}

/** A limit's field. `change` is undefined until it is edited, so that a default is not made the task's own. */
function useLimit(
  limits: Api["BudgetLimit"][],
  measure: Api["Measure"],
  label: string,
  example: string,
): { field: VNode; change?: string } {
  const [found] = useState(() => {
    const max = limits.find((limit) => limit.measure === measure)?.max;
    if (max === undefined || measure !== "time") return String(max ?? "");
    return max % 60 === 0 ? `${max / 60}m` : `${max}s`;
  });
  const text = useSignal(found);
  const field = (
    <div class="field">
      <span aria-hidden="true">{label}</span>
      <TextInput label={label} placeholder={`Such as ${example}`} isLiteral value={text} />
    </div>
  );
  return { field, change: text.value === found ? undefined : text.value.trim() || "none" };
}
