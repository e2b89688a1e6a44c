import { BoardScreen, UsualBoard } from "./screens/board";
import { InboxScreen } from "./screens/inbox";
import { onDemand } from "./shell/on-demand";

/** Only the inbox and the board are in the first download: use `onDemand` for the rest. A screen gets the path's `:names` as props. */
export const ROUTES: Record<string, (params: never) => unknown> = {
  "/": InboxScreen,
  "/board": UsualBoard,
  "/repos/:repo": BoardScreen,
  "/repos/:repo/tasks/:id": onDemand(() => import("./screens/task")),
  "/repos/:repo/plans/:id": onDemand(() => import("./screens/plan")),
  "/repos/:repo/sessions/:id": onDemand(() => import("./screens/session")),
  "/sessions": onDemand(() => import("./screens/sessions")),
  "/activity": onDemand(() => import("./screens/activity")),
  "/search": onDemand(() => import("./screens/search")),
  "/settings": onDemand(() => import("./screens/settings")),
};
