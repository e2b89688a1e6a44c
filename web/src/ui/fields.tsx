import type { Signal } from "@preact/signals";
import { ChevronDown } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./icon";

/** A form that never leaves the page. */
export function Form({
  onSubmit,
  ...rest
}: {
  onSubmit: () => unknown;
  class: string;
  children: ComponentChildren;
}): VNode {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    />
  );
}

interface TextInputProps {
  label: string;
  value: Signal<string>;
  placeholder?: string;
  required?: boolean;
  /** Keeps a phone's keyboard from correcting a path, a link or a number. */
  isLiteral?: boolean;
}

export function TextInput({ label, value, isLiteral, ...rest }: TextInputProps): VNode {
  const literal = { autocapitalize: "off", autocomplete: "off", spellcheck: false } as const;
  return (
    <input
      {...rest}
      {...(isLiteral && literal)}
      aria-label={label}
      value={value.value}
      onInput={(event) => {
        value.value = event.currentTarget.value;
      }}
    />
  );
}

interface TextAreaProps {
  label: string;
  value: Signal<string>;
  placeholder?: string;
  rows?: number;
  autofocus?: boolean;
  onKeyDown?: (event: KeyboardEvent) => void;
  onPaste?: (event: ClipboardEvent) => void;
}

/** Grows with its text. Ctrl+Enter or ⌘+Enter submits its form. */
export function TextArea({ label, value, rows = 3, onKeyDown, ...rest }: TextAreaProps): VNode {
  const ref = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    const area = ref.current;
    if (!area?.offsetParent) return;
    // Were the field to shrink even for this moment, what scrolls beside it would lose its place.
    area.style.marginBottom = `${area.offsetHeight}px`;
    area.style.height = "auto";
    area.style.height = `${area.scrollHeight + area.offsetHeight - area.clientHeight}px`;
    area.style.marginBottom = "";
  });
  return (
    <textarea
      {...rest}
      ref={ref}
      aria-label={label}
      rows={rows}
      value={value.value}
      onInput={(event) => {
        value.value = event.currentTarget.value;
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
          event.currentTarget.form?.requestSubmit();
        else onKeyDown?.(event);
      }}
    />
  );
}

interface SelectProps<Value extends string> {
  label: string;
  /** For a select whose value speaks for itself. */
  hidesLabel?: boolean;
  value: Value;
  options: readonly (readonly [value: Value, text: string])[];
  onChange: (value: Value) => void;
  disabled?: boolean;
}

export function Select<Value extends string>(props: SelectProps<Value>): VNode {
  const { label, hidesLabel, value, options, onChange, disabled } = props;
  return (
    <label class="field">
      <span class={hidesLabel ? "unseen" : undefined}>{label}</span>
      <span class="select">
        <select
          value={value}
          disabled={disabled}
          onChange={(event) => onChange(event.currentTarget.value as Value)}
        >
          {options.map(([option, text]) => (
            <option key={option} value={option}>
              {text}
            </option>
          ))}
        </select>
        <Icon of={ChevronDown} />
      </span>
    </label>
  );
}
