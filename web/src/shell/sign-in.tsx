import { signal, useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { signInKey } from "../api/credential";
import { get, post } from "../api/http";
import { Button } from "../ui/button";
import { Form, TextInput } from "../ui/fields";
import { Notice, Pending } from "../ui/notice";

const refusal = signal<string | undefined>(undefined);
export const isSigningIn = signal(false);

/** Spends the one-time link that the page was opened with, if it was. */
export function signInFromAddress(): void {
  if (location.pathname !== "/sign-in") return;
  const { href, hash } = location;
  history.replaceState(null, "", "/");
  if (!hash) return;
  isSigningIn.value = true;
  // A browser that is still signed in would otherwise be listed once more for every link that it opens.
  (signInKey.value ? get("/auth/me") : Promise.reject()).then(
    () => {
      isSigningIn.value = false;
    },
    () => signIn(href),
  );
}

async function signIn(link: string): Promise<void> {
  isSigningIn.value = true;
  try {
    signInKey.value = (await post("/auth/link", {}, { link: link.trim().replace(/^.*#/, "") })).key;
    refusal.value = undefined;
  } catch (error) {
    refusal.value = (error as Error).message;
  }
  isSigningIn.value = false;
}

export function SignIn(): VNode {
  const pasted = useSignal("");
  if (isSigningIn.value) return <Pending />;
  return (
    <main class="sign-in stack">
      <img src="/icon.svg" alt="" width={48} height={48} />
      <h1>Sign in to radian</h1>
      {refusal.value && <Notice tone="danger" text={refusal.value} />}
      <p class="muted">Run this where the hub is, then open the link or scan its code.</p>
      <pre>radian hub pair --web</pre>
      <Form class="row" onSubmit={() => signIn(pasted.value)}>
        <TextInput label="Sign-in link" placeholder="Or paste the link" isLiteral required value={pasted} />
        <Button submits kind="primary">
          Sign in
        </Button>
      </Form>
    </main>
  );
}
