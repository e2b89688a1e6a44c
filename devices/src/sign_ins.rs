//! The running hub's view of the devices: who is let in, and whose streams must end.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hub_core::files::ChangeCheck;
use hub_core::http::{Denied, Grant};
use hub_core::hub::Service;
use hub_core::time::Time;
use hub_core::token::TokenFile;
use hub_core::{Hub, locked};

use crate::device::DeviceRecord;
use crate::{Device, DeviceId, Devices};

const USE_NOTED_EVERY: Duration = Duration::from_secs(60);

pub struct SignIns {
    devices: Devices,
    known: Mutex<Known>,
}

struct Known {
    devices_file: ChangeCheck,
    token_file: ChangeCheck,
    admitted: HashMap<DeviceId, Admitted>,
}

struct Admitted {
    record: DeviceRecord,
    grant: Arc<Grant>,
}

impl Service for SignIns {
    fn new(hub: &Hub) -> Self {
        let home = hub.settings().home();
        let devices = Devices::of(home);
        let [devices_file, token_file] = [devices.path(), TokenFile::of(home).path()].map(ChangeCheck::of);
        Self { devices, known: Mutex::new(Known { devices_file, token_file, admitted: HashMap::new() }) }
    }
}

impl SignIns {
    /// `tokens` are those of a request's cookies, among which may be other hubs'. A browser names
    /// no `origin` when a page reads from its own.
    pub fn admit(
        &self,
        tokens: &[&str],
        key: Option<&str>,
        origin: Option<&[u8]>,
    ) -> Result<Arc<Grant>, Denied> {
        let mut known = locked(&self.known);
        self.follow_files(&mut known);
        let mut denied = Denied::Unknown;
        let named = known.admitted.values_mut().filter(|admitted| {
            tokens.iter().any(|token| admitted.record.has_token(token))
                && admitted.record.device.idle_for() < Device::IDLE_LIMIT
        });
        for Admitted { record, grant } in named {
            if origin.is_some_and(|origin| origin != record.device.origin.as_str().as_bytes()) {
                denied = Denied::ForeignOrigin;
            } else if key.is_some_and(|key| record.has_key(key)) {
                self.note_use(&mut record.device);
                return Ok(Arc::clone(grant));
            }
        }
        Err(denied)
    }

    /// Ends the streams of the devices that are gone.
    pub fn refresh(&self) {
        self.follow_files(&mut locked(&self.known));
    }

    pub fn device(&self, id: &str) -> Option<Device> {
        locked(&self.known).admitted.get(id).map(|admitted| admitted.record.device.clone())
    }

    // As with the hub token, the files are asked on every request: a revocation counts at once.
    fn follow_files(&self, known: &mut Known) {
        let token_changed = known.token_file.changed();
        if !known.devices_file.changed() && !token_changed {
            return;
        }
        let records = self.devices.read().inspect_err(|_| known.devices_file.forget());
        // A page that is refused throws its key away, so a read that fails must not sign everyone out.
        if records.is_err() && !token_changed {
            return;
        }
        let mut earlier = std::mem::take(&mut known.admitted);
        for record in records.unwrap_or_default().devices {
            let id = record.device.id.clone();
            let grant =
                earlier.remove(&id).map_or_else(|| Arc::new(Grant::new(id.to_string())), |it| it.grant);
            known.admitted.insert(id, Admitted { record, grant });
        }
        earlier.values().for_each(|gone| gone.grant.revoke());
    }

    fn note_use(&self, device: &mut Device) {
        if device.idle_for() < USE_NOTED_EVERY {
            return;
        }
        device.last_used = Time::now();
        let (devices, id) = (self.devices.clone(), device.id.clone());
        tokio::task::spawn_blocking(move || {
            let noted = devices.edit_device(&id, |record| record.device.last_used = Time::now());
            noted.unwrap_or_else(|error| tracing::warn!("{error}"));
        });
    }
}
