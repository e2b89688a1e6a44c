import type { AnyComponent, VNode } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { LocationProvider, Route, Router, useLocation } from "preact-iso";
import { signInKey } from "../api/credential";
import { ROUTES } from "../routes";
import { Toasts } from "../ui/toast";
import { Broken, NotFound } from "./broken";
import { Navigation } from "./navigation";
import { isSigningIn, SignIn } from "./sign-in";

export function App(): VNode {
  if (!signInKey.value || isSigningIn.value) return <SignIn />;
  return (
    <LocationProvider>
      <div class="app">
        <Navigation />
        <CurrentScreen />
      </div>
      <Toasts />
    </LocationProvider>
  );
}

function CurrentScreen(): VNode {
  const [error, forgetError] = useErrorBoundary((error) => reportError(error));
  const { url } = useLocation();
  useLayoutEffect(() => () => forgetError(), [url]);
  if (error) return <Broken reason={String(error)} />;
  return (
    <Router>
      {Object.entries(ROUTES).map(([path, component]) => (
        <Route key={path} path={path} component={component as AnyComponent} />
      ))}
      <Route default component={NotFound} />
    </Router>
  );
}
