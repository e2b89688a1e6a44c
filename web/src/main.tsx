import { ignoreStrayTaps } from "./shell/double-tap";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/shell.css";
import { render } from "preact";
import { keepLinked } from "./api/link";
import { App } from "./shell/app";
import { keepCurrent } from "./shell/installed";
import { signInFromAddress } from "./shell/sign-in";
import "./shell/theme";

signInFromAddress();
keepLinked();
keepCurrent();
ignoreStrayTaps();
render(<App />, document.body);
