import { ChevronLeft } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "../ui/icon";
import { ConnectionState } from "./connection";

interface Props {
  title: string;
  /** A line under the title. */
  subtitle?: ComponentChildren;
  /** Makes it an inner screen, with a way back and, on a phone, no tab bar. The path is for a visit that began here. */
  back?: string;
  actions?: ComponentChildren;
  /** Stays under the header. */
  toolbar?: ComponentChildren;
  /** Stays at the bottom, in reach of a thumb. */
  footer?: ComponentChildren;
  /** The children get all the room and scroll themselves. Otherwise they are one column that scrolls. */
  fills?: boolean;
  children?: ComponentChildren;
}

export function Screen({ title, subtitle, back, actions, toolbar, footer, fills, children }: Props): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · radian`;
  }, [title]);
  // So that a screen reader says where it is, and Tab goes on from here.
  useLayoutEffect(() => {
    if (!document.querySelector("dialog[open]")) heading.current?.focus();
  }, []);
  return (
    <main class={back ? "screen inner" : "screen"}>
      <header class="screen-header">
        {back && (
          <a class="button quiet square" href={back} aria-label="Back" onClick={goBack}>
            <Icon of={ChevronLeft} />
          </a>
        )}
        <div class="screen-title">
          <h1 ref={heading} tabIndex={-1}>
            {title}
          </h1>
          {subtitle && <p>{subtitle}</p>}
        </div>
        <ConnectionState />
        {actions}
      </header>
      {toolbar && <div class="screen-toolbar">{toolbar}</div>}
      <div class={fills ? "screen-body fills" : "screen-body"}>
        {fills ? children : <div class="column stack">{children}</div>}
      </div>
      {footer && <div class="screen-footer">{footer}</div>}
    </main>
  );
}

function goBack(event: MouseEvent): void {
  // Unlike `history`, it knows whether the page before was one of the app's.
  if (!(window as { navigation?: { canGoBack: boolean } }).navigation?.canGoBack) return;
  event.preventDefault();
  event.stopPropagation();
  history.back();
}
