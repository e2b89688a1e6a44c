import type { ChangedFile } from "./types";

export interface TreeRow {
  /** A file's path, or a folder's with its last slash. */
  key: string;
  name: string;
  depth: number;
  file?: ChangedFile;
}

/** Folders and files in the order of `files`. A folder that holds only a folder shares its row. */
export function treeRows(files: readonly ChangedFile[], folded: ReadonlySet<string>): TreeRow[] {
  const rows: TreeRow[] = [];
  const add = (within: readonly ChangedFile[], prefix: string, depth: number): void => {
    for (const [key, members] of groupByChild(within, prefix)) {
      if (!key.endsWith("/")) {
        rows.push({ key, name: key.slice(prefix.length), depth, file: members[0] });
        continue;
      }
      const folder = deepestShared(members, key);
      rows.push({ key: folder, name: folder.slice(prefix.length, -1), depth });
      if (!folded.has(folder)) add(members, folder, depth + 1);
    }
  };
  add(files, "", 0);
  return rows;
}

function groupByChild(files: readonly ChangedFile[], prefix: string): Map<string, ChangedFile[]> {
  const groups = new Map<string, ChangedFile[]>();
  for (const file of files) {
    const child = childOf(file, prefix);
    if (!groups.get(child)?.push(file)) groups.set(child, [file]);
  }
  return groups;
}

function deepestShared(files: readonly ChangedFile[], folder: string): string {
  const child = files[0] ? childOf(files[0], folder) : "";
  const isShared = child.endsWith("/") && files.every(({ path }) => path.startsWith(child));
  return isShared ? deepestShared(files, child) : folder;
}

function childOf({ path }: ChangedFile, folder: string): string {
  return path.slice(0, path.indexOf("/", folder.length) + 1 || undefined);
}
