import { useLocation } from "preact-iso";

/** A value in the address's query, so that it is still there after Back or a reload. Empty leaves it out. */
export function useQuery(name: string): [string, (value: string) => void] {
  const { query, route } = useLocation();
  const set = (value: string): void => {
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    route(next.size > 0 ? `${location.pathname}?${next}` : location.pathname, true);
  };
  return [query[name] ?? "", set];
}
