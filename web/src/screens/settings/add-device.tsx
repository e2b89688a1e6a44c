import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { type Got, get, type Posted } from "../../api/http";
import { useLoad } from "../../api/use-load";
import { clockTime } from "../../format";
import { CopyButton } from "../../ui/copy-button";
import { Dialog } from "../../ui/dialog";
import { Notice } from "../../ui/notice";
import { toast } from "../../ui/toast";

const LOOK_EVERY_MS = 2000;
const QUIET_ZONE = 4;

interface Props {
  link: Posted<"/api/devices/links">;
  known: Got<"/api/devices">;
  onClose: () => void;
}

/** Shows a one-time link, and closes by itself once a device has come in. */
export function AddDevice({ link, known, onClose }: Props): VNode {
  const { data, reload } = useLoad((signal) => get("/api/devices", {}, signal), []);
  useEffect(() => {
    const newcomer = data?.find(({ id }) => known.every((device) => device.id !== id));
    if (newcomer) {
      toast(`${newcomer.name} is signed in.`);
      onClose();
    }
    const timer = setTimeout(reload, LOOK_EVERY_MS);
    return () => clearTimeout(timer);
  }, [data]);
  return (
    <Dialog title="Add a device" onClose={onClose}>
      <div class="stack">
        {link.loopback ? (
          <Notice
            tone="attention"
            text="A phone cannot reach this address. Run `radian up --lan` for your Wi-Fi, or `radian up --url` behind a proxy or a tailnet."
          />
        ) : (
          <QrCode rows={link.qr} />
        )}
        <p class="muted">
          {link.loopback
            ? "Open the link in another browser on this machine."
            : "Scan the code, or open the link."}{" "}
          It works once, until {clockTime(link.expires)}, and gives full access.
        </p>
        <div class="row">
          <input
            class="grows"
            aria-label="Sign-in link"
            readOnly
            value={link.url}
            onFocus={(event) => event.currentTarget.select()}
          />
          <CopyButton text={link.url} />
        </div>
      </div>
    </Dialog>
  );
}

function QrCode({ rows }: { rows: string[] }): VNode {
  const size = rows.length + 2 * QUIET_ZONE;
  const runs = rows.flatMap((row, y) =>
    [...row.matchAll(/1+/g)].map((run) => `M${run.index} ${y + 0.5}h${run[0].length}`),
  );
  return (
    <svg
      class="qr-code"
      role="img"
      aria-label="QR code of the link"
      viewBox={`${-QUIET_ZONE} ${-QUIET_ZONE} ${size} ${size}`}
    >
      <path d={runs.join("")} />
    </svg>
  );
}
