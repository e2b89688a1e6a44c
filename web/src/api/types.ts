import type { components } from "./schema";

/** Every type of the hub's API, by its name in the OpenAPI description. */
export type Api = components["schemas"];
