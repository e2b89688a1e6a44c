import { stored } from "../stored";

/** The half of a sign-in that the cookie lacks: other ports of this host get the cookie, but never this. */
export const signInKey = stored<string | null>("key", null);
