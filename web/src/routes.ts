import type { AnyComponent } from "preact";
import { InboxScreen } from "./screens/inbox";

/** Only the inbox is in the first download: use `lazy` for the rest. A screen gets the path's `:names` as props. */
export const ROUTES = {
  "/": InboxScreen,
} as Record<string, AnyComponent>;
