import "./devices.css";
import { Bell, BellOff } from "lucide";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { get, post } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { obstacle, turnOff, turnOn } from "../../state/push";
import { Button } from "../../ui/button";
import { Icon } from "../../ui/icon";
import { Notice, Pending } from "../../ui/notice";
import { Section } from "../../ui/section";
import { toast } from "../../ui/toast";

export function Notifications(): VNode {
  const why = obstacle();
  const {
    data: status,
    error,
    reload,
  } = useLoad(async (signal) => (why ? undefined : get("/api/push", {}, signal)), [why]);
  // The permission is changed elsewhere, in the browser's or the system's settings.
  useEffect(() => {
    addEventListener("focus", reload);
    return () => removeEventListener("focus", reload);
  }, []);
  if (why || !status) {
    return <Section title="Notifications">{why ? <Notice text={why} /> : <Pending error={error} />}</Section>;
  }
  const isOn = Boolean(status.endpoint) && Notification.permission === "granted";
  const sendTest = (): Promise<void> =>
    post("/api/push/test")
      .then(() => toast("Sent. It should arrive in a few seconds."))
      .finally(reload);
  return (
    <Section title="Notifications">
      <div class="card push-card">
        <div class="row device-row">
          <Icon of={isOn ? Bell : BellOff} />
          <div class="grows">
            {isOn ? "On for this device" : "Off for this device"}
            <p class="detail">One for each new inbox item. It names only the repository.</p>
          </div>
        </div>
        <div class="buttons">
          {isOn && <Button onClick={sendTest}>Send a test</Button>}
          <Button
            key="switch"
            kind={isOn ? "plain" : "primary"}
            onClick={() => (isOn ? turnOff() : turnOn()).finally(reload)}
          >
            {isOn ? "Turn off" : "Turn on"}
          </Button>
        </div>
      </div>
      {isOn && status.failure && (
        <Notice tone="attention" text={`The last one was not delivered: ${status.failure}`} />
      )}
    </Section>
  );
}
