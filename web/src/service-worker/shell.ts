// A copy of the page and of the files that it names, so that the app opens and says that the hub is away.

const CACHE = "shell";
const PAGE = "/index.html";
const PATIENCE_MS = 4000;
const OPTIONS = { cacheName: CACHE, ignoreVary: true };

export function answerFromShell(event: FetchEvent): void {
  const { request } = event;
  const { pathname } = new URL(request.url);
  if (pathname.startsWith("/assets/") || pathname === "/icon.svg") {
    event.respondWith(caches.match(request, OPTIONS).then((kept) => kept ?? fetch(request)));
  } else if (request.mode === "navigate" && !/^\/(v1|api|auth)\//.test(pathname)) {
    event.respondWith(navigate(event));
  }
}

/** The hub's page always comes first: the copy may be of an older version. */
async function navigate(event: FetchEvent): Promise<Response> {
  const asked = fetch(event.request);
  event.waitUntil(asked.then((response) => keepShell(response.clone())).catch(() => {}));
  const late = new Promise<undefined>((giveUp) => setTimeout(giveUp, PATIENCE_MS));
  const answer = await Promise.race([asked.catch(() => undefined), late]);
  if (answer && answer.status < 500) return answer;
  return (await caches.match(PAGE, OPTIONS)) ?? asked;
}

/** The page goes in after its files, and the old files go last, so that the copy is always whole. */
export async function keepShell(page: Response): Promise<void> {
  if (!page.ok || !page.headers.get("content-type")?.startsWith("text/html")) return;
  const [cache, html] = await Promise.all([caches.open(CACHE), page.clone().text()]);
  if (html === (await (await caches.match(PAGE, OPTIONS))?.text())) return;
  const files = new Set(html.match(/\/assets\/[\w.-]+|\/icon\.svg/g));
  // A proxy's own page, such as its login, is not ours to keep.
  if (!files.has("/icon.svg")) return;
  await cache.addAll([...files]);
  await cache.put(PAGE, page);
  for (const request of await cache.keys()) {
    const { pathname } = new URL(request.url);
    if (pathname !== PAGE && !files.has(pathname)) await cache.delete(request);
  }
}
