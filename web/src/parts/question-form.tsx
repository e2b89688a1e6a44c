import type { VNode } from "preact";
import { useId } from "preact/hooks";
import type { Api } from "../api/types";
import { stored } from "../stored";
import { Button, useAction } from "../ui/button";
import { Form } from "../ui/fields";

interface Filled {
  selected: string[];
  typed: string;
}

interface Props {
  /** Tells this request's draft from any other's. */
  name: string;
  questions: Api["Question"][];
  answer: (response: object) => Promise<void>;
}

const BLANK: Filled = { selected: [], typed: "" };

export function QuestionForm({ name, questions, answer }: Props): VNode {
  const all = stored<Record<string, Filled>>(`draft:answers:${name}`, {});
  const filled = (id: string): Filled => (Object.hasOwn(all.value, id) && all.value[id]) || BLANK;
  const isAnswered = ({ id }: Api["Question"]): boolean =>
    filled(id).selected.length > 0 || !!filled(id).typed.trim();
  const [busy, submit] = useAction(async () => {
    const answers = questions.map(({ id, kind }) => {
      const { selected, typed } = filled(id);
      return { id, selected, [kind === "text" ? "text" : "other"]: typed.trim() || undefined };
    });
    await answer({ answers });
    all.value = {};
  });
  return (
    <Form class="request stack" onSubmit={submit}>
      <div class="questions stack">
        {questions.map((question) => (
          <QuestionField
            key={question.id}
            question={question}
            filled={filled(question.id)}
            onChange={(next) => {
              all.value = { ...all.value, [question.id]: next };
            }}
          />
        ))}
      </div>
      <div class="buttons">
        <Button
          submits
          kind="primary"
          busy={busy}
          disabled={questions.some((it) => it.required && !isAnswered(it))}
        >
          Answer
        </Button>
      </div>
    </Form>
  );
}

interface FieldProps {
  question: Api["Question"];
  filled: Filled;
  onChange: (filled: Filled) => void;
}

function QuestionField({ question, filled: { selected, typed }, onChange }: FieldProps): VNode {
  const { kind, prompt, options = [], allow_other } = question;
  const group = useId();
  const toggle = (id: string): void => {
    if (kind === "single") onChange({ selected: [id], typed: "" });
    else
      onChange({
        selected: selected.includes(id) ? selected.filter((it) => it !== id) : [...selected, id],
        typed,
      });
  };
  const hint = kind === "text" ? "Your answer" : "Something else";
  return (
    <fieldset>
      <legend>{prompt}</legend>
      {options.map(({ id, label, description }) => (
        <label key={id} class="choice">
          <input
            {...(kind === "multi" ? { type: "checkbox" } : { type: "radio", name: group })}
            checked={selected.includes(id)}
            onChange={() => toggle(id)}
          />
          <span>
            {label}
            {description && <span class="detail">{description}</span>}
          </span>
        </label>
      ))}
      {(kind === "text" || allow_other) && (
        <input
          aria-label={hint}
          placeholder={hint}
          value={typed}
          onInput={(event) =>
            onChange({ selected: kind === "multi" ? selected : [], typed: event.currentTarget.value })
          }
        />
      )}
    </fieldset>
  );
}
