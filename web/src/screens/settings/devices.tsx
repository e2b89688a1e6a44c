import "./devices.css";
import { Laptop, LogOut, Plus, Smartphone } from "lucide";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { signInKey } from "../../api/credential";
import { type Got, get, type Posted, post } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { ago } from "../../format";
import { Button } from "../../ui/button";
import { FormDialog } from "../../ui/dialog";
import { Icon } from "../../ui/icon";
import { Pending } from "../../ui/notice";
import { Section } from "../../ui/section";
import { AddDevice } from "./add-device";

type Device = Got<"/api/devices">[number];

export function Devices(): VNode {
  const { data, error, reload } = useLoad((signal) => get("/api/devices", {}, signal), []);
  const [leaving, setLeaving] = useState<Device>();
  const [link, setLink] = useState<Posted<"/api/devices/links">>();
  const devices = data?.toSorted((a, b) => +b.current - +a.current || b.last_used.localeCompare(a.last_used));
  const close = (): void => {
    setLeaving(undefined);
    setLink(undefined);
    reload();
  };
  if (!devices) {
    return (
      <Section title="Devices">
        <Pending error={error} />
      </Section>
    );
  }
  return (
    <Section title="Devices">
      <ul class="list">
        {devices.map((device) => (
          <Row key={device.id} device={device} onSignOut={() => setLeaving(device)} />
        ))}
      </ul>
      <div class="buttons">
        <Button icon={Plus} onClick={() => post("/api/devices/links").then(setLink)}>
          Add a device
        </Button>
      </div>
      {link && <AddDevice link={link} known={devices} onClose={close} />}
      {leaving && (
        <FormDialog
          title={`Sign out ${nameOf(leaving)}?`}
          verb="Sign out"
          dangerous
          onSubmit={() => signOut(leaving)}
          onClose={close}
        >
          <p class="muted">
            It loses its access and its notifications at once, and needs a new link to come back.
          </p>
        </FormDialog>
      )}
    </Section>
  );
}

function Row({ device, onSignOut }: { device: Device; onSignOut: () => void }): VNode {
  const { name, origin, created, last_used, current } = device;
  return (
    <li class="list-row device-row">
      <Icon of={/iPhone|iPad|Android/.test(name) ? Smartphone : Laptop} />
      <div class="grows">
        {name}
        <p class="detail">{origin}</p>
        <p class="detail">
          {current ? <span class="success toned">This device</span> : `Used ${ago(last_used)}`} · added{" "}
          {ago(created)}
        </p>
      </div>
      <Button kind="quiet" icon={LogOut} label={`Sign out ${nameOf(device)}`} onClick={onSignOut} />
    </li>
  );
}

function nameOf(device: Device): string {
  return device.current ? "this device" : device.name;
}

async function signOut(device: Device): Promise<void> {
  if (!device.current) return post("/api/devices/{device}/revoke", { device: device.id });
  await post("/auth/sign-out");
  signInKey.value = null;
}
