// Where things are in the app. The hub writes the same paths into the inbox and its pushes.

export const boardPath = (repo: string): string => `/repos/${repo}`;
export const taskPath = (repo: string, id: string): string => `/repos/${repo}/tasks/${id}`;
export const planPath = (repo: string, id: string): string => `/repos/${repo}/plans/${id}`;
export const sessionPath = (repo: string, id: string): string => `/repos/${repo}/sessions/${id}`;
