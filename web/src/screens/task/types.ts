import type { Got } from "../../api/http";
import type { Api } from "../../api/types";

export type Detail = Api["TaskDetail"];
export type Changes = Got<"/api/repos/{repo}/items/{id}/changes">;
export type History = Got<"/api/repos/{repo}/items/{id}/attempts">;
export type Review = NonNullable<Got<"/api/repos/{repo}/items/{id}/findings">>;

export interface TaskProps {
  repo: string;
  task: Api["TaskCard"];
}
