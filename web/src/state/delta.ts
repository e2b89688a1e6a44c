/** The list after a delta. The same object if the delta is empty, so that nothing is drawn again. */
export function applyDelta<T>(
  list: ReadonlyMap<string, T> | undefined,
  put: T[],
  gone: string[],
  keyOf: (item: T) => string,
): ReadonlyMap<string, T> {
  if (list && put.length + gone.length === 0) return list;
  const next = new Map(list);
  for (const key of gone) next.delete(key);
  for (const item of put) next.set(keyOf(item), item);
  return next;
}
