import "./styles/base.css";
import "./styles/controls.css";
import "./styles/shell.css";
import { render } from "preact";
import { keepLinked } from "./api/link";
import { App } from "./shell/app";
import { signInFromAddress } from "./shell/sign-in";
import "./shell/theme";

signInFromAddress();
keepLinked();
render(<App />, document.body);

// After an upgrade of the hub, the files of a screen that this page has not loaded yet are gone.
addEventListener("vite:preloadError", async () => {
  const current = await fetch("/index.html").then((response) => response.text());
  const ownScript = document.querySelector("script[type=module]")?.getAttribute("src") ?? "";
  if (!current.includes(ownScript)) location.reload();
});
