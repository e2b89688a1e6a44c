// Shows a push, and opens what it is about.

declare const self: ServiceWorkerGlobalScope;

interface Push {
  kind: string;
  repo: string | null;
  link: string;
}

const TITLES: Record<string, string> = {
  approval: "An agent asks for approval",
  question: "An agent has a question",
  review: "A task is ready for review",
  failure: "A task has failed",
  task: "A task waits for you",
  plan: "A plan waits for you",
  problem: "A repository has a problem",
  test: "Notifications work",
};

export function showPush({ kind, repo, link }: Push): Promise<void> {
  const number = /\/(?:tasks|plans)\/(\w+)$/.exec(link)?.[1];
  // A later push about the same thing takes the place of the earlier one, and still sounds.
  const options = { tag: `${repo}:${link}`, renotify: true };
  return self.registration.showNotification(TITLES[kind] ?? "Something waits for you", {
    ...options,
    body: [repo, number].filter(Boolean).join(" · "),
    icon: "/icons/192.png",
    badge: "/icons/badge.png",
    data: link,
  });
}

/** An open page is told to go there itself, which keeps its link and what is typed in it. */
export async function openItem(link: string): Promise<unknown> {
  const pages = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const page = pages.find(({ url }) => new URL(url).pathname.startsWith(link)) ?? pages[0];
  if (!page) return self.clients.openWindow(link);
  page.postMessage({ open: link });
  return page.focus();
}
