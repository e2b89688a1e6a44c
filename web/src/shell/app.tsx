import { Compass } from "lucide";
import type { AnyComponent, VNode } from "preact";
import { ErrorBoundary, LocationProvider, Route, Router } from "preact-iso";
import { signInKey } from "../api/credential";
import { ROUTES } from "../routes";
import { Empty } from "../ui/notice";
import { Toasts, toastError } from "../ui/toast";
import { Navigation } from "./navigation";
import { Screen } from "./screen";
import { isSigningIn, SignIn } from "./sign-in";

export function App(): VNode {
  if (!signInKey.value || isSigningIn.value) return <SignIn />;
  return (
    <LocationProvider>
      <div class="app">
        <Navigation />
        <ErrorBoundary onError={toastError}>
          <Router>
            {Object.entries(ROUTES).map(([path, component]) => (
              <Route key={path} path={path} component={component as AnyComponent} />
            ))}
            <Route default component={NotFound} />
          </Router>
        </ErrorBoundary>
      </div>
      <Toasts />
    </LocationProvider>
  );
}

function NotFound(): VNode {
  return (
    <Screen title="Not found">
      <Empty icon={Compass} title="There is no such page">
        <a class="button plain" href="/">
          Go to the inbox
        </a>
      </Empty>
    </Screen>
  );
}
