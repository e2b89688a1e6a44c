import { lazy } from "preact-iso";
import { BoardScreen } from "./screens/board";
import { InboxScreen } from "./screens/inbox";

/** Only the inbox and the board are in the first download: use `lazy` for the rest. A screen gets the path's `:names` as props. */
export const ROUTES: Record<string, (params: never) => unknown> = {
  "/": InboxScreen,
  "/board": BoardScreen,
  "/repos/:repo": BoardScreen,
  "/repos/:repo/tasks/:id": lazy(() => import("./screens/task")),
  "/repos/:repo/plans/:id": lazy(() => import("./screens/plan")),
  "/repos/:repo/sessions/:id": lazy(() => import("./screens/session")),
  "/sessions": lazy(() => import("./screens/sessions")),
  "/activity": lazy(() => import("./screens/activity")),
  "/search": lazy(() => import("./screens/search")),
  "/settings": lazy(() => import("./screens/settings")),
};
