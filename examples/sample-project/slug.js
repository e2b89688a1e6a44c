/** Turns a title into the last part of a URL. */
export function slug(title) {
  return title.trim().toLowerCase().replace(/\s+/g, "-");
}
