import { ChartColumn, Columns3, type IconNode, Inbox, MessagesSquare, Settings } from "lucide";
import type { VNode } from "preact";
import { useLocation } from "preact-iso";
import { boardPath } from "../paths";
import { inbox, repoList } from "../state/inbox";
import { Icon } from "../ui/icon";

interface Place {
  href: string;
  text: string;
  icon: IconNode;
  covers: RegExp;
}

const PLACES: Place[] = [
  { href: "/", text: "Inbox", icon: Inbox, covers: /^\/$/ },
  {
    href: "/board",
    text: "Board",
    icon: Columns3,
    covers: /^\/board|^\/repos\/[^/]+(\/(tasks|plans)\/.*)?$/,
  },
  { href: "/sessions", text: "Sessions", icon: MessagesSquare, covers: /^(\/repos\/[^/]+)?\/sessions/ },
  { href: "/activity", text: "Activity", icon: ChartColumn, covers: /^\/activity/ },
  { href: "/settings", text: "Settings", icon: Settings, covers: /^\/settings/ },
];

/** A tab bar on a phone, and a sidebar on a desktop. */
export function Navigation(): VNode {
  const { path } = useLocation();
  const waiting = inbox.value?.size ?? 0;
  return (
    <nav class="navigation" aria-label="Main">
      <p class="brand">
        <img src="/icon.svg" alt="" width={24} height={24} />
        radian
      </p>
      {PLACES.map(({ href, text, icon, covers }) => (
        <a key={href} href={href} aria-current={covers.test(path) ? "page" : undefined}>
          <Icon of={icon} />
          {text}
          {href === "/" && waiting > 0 && <span class="waiting">{waiting}</span>}
        </a>
      ))}
      <ul class="navigation-repos" aria-label="Repositories">
        {repoList.value.map(({ name, under_way }) => (
          <li key={name}>
            <a
              href={boardPath(name)}
              aria-current={`${path}/`.startsWith(`${boardPath(name)}/`) || undefined}
            >
              <span class="clipped">{name}</span>
              {under_way > 0 && <span class="pulse" role="img" aria-label={`${under_way} under way`} />}
            </a>
          </li>
        ))}
      </ul>
    </nav>
  );
}
