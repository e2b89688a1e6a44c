//! `hub/devices.json`, which the hub and the command line both change.

use std::path::PathBuf;

use hub_core::files::{self, Durability};
use hub_core::http::Origin;
use hub_core::token::TokenFile;
use hub_core::{Home, Result, bail, err};
use serde::{Deserialize, Serialize};

use crate::device::DeviceRecord;
use crate::link::{self, LinkRecord, Spent};
use crate::secret::Hash;
use crate::{Device, DeviceId, Link, LinkRefusal, Redemption, SignIn};

const MAX_DEVICES: usize = 500;
/// A link beyond these ends the oldest.
const MAX_LINKS: usize = 100;

#[derive(Clone)]
pub struct Devices(Home);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Records {
    /// The hub token that all this was made under. With any other, none of it counts.
    token: Option<Hash>,
    links: Vec<LinkRecord>,
    pub devices: Vec<DeviceRecord>,
}

impl Devices {
    pub const FILE_NAME: &str = "devices.json";

    pub fn of(home: &Home) -> Self {
        Self(home.clone())
    }

    /// Oldest first.
    pub fn list(&self) -> Result<Vec<Device>> {
        Ok(self.read()?.devices.into_iter().map(|record| record.device).collect())
    }

    pub fn mint_link(&self, origin: Origin) -> Result<Link> {
        TokenFile::of(&self.0).read_or_create()?;
        let (record, link) = LinkRecord::new(origin);
        self.edit(|records| {
            records.links.push(record);
            records.links.drain(..records.links.len().saturating_sub(MAX_LINKS));
            Ok(link)
        })
    }

    pub fn redeem(&self, offer: &Redemption) -> Result<Result<SignIn, LinkRefusal>> {
        // First without the lock, which a stranger must not be able to keep busy.
        if let Err(refusal) = link::find(&self.read()?.links, offer) {
            return Ok(Err(refusal));
        }
        self.edit(|records| match link::find(&records.links, offer) {
            Ok(index) => records.spend(index, offer).map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        })
    }

    pub fn revoke(&self, id: &DeviceId) -> Result<Device> {
        self.edit(|records| {
            let Some(index) = records.devices.iter().position(|record| record.device.id == *id) else {
                bail!(NotFound, "no device {id} is signed in; `radian hub devices` lists those that are");
            };
            // Or a retry of its link would let it back in.
            records.links.retain(|link| link.spent.as_ref().is_none_or(|spent| spent.on != *id));
            Ok(records.devices.remove(index).device)
        })
    }

    /// Does nothing if the device is gone.
    pub(crate) fn edit_device(&self, id: &DeviceId, change: impl FnOnce(&mut DeviceRecord)) -> Result<()> {
        self.edit(|records| {
            if let Some(record) = records.devices.iter_mut().find(|record| record.device.id == *id) {
                change(record);
            }
            Ok(())
        })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.hub_dir().join(Self::FILE_NAME)
    }

    /// What counts now: nothing that has expired, or that was made under another token.
    pub(crate) fn read(&self) -> Result<Records> {
        let token = TokenFile::of(&self.0).read()?.as_deref().map(Hash::of);
        let stored: Option<Records> = files::read_json(&self.path())
            .map_err(|error| err!(Failed, "{error}; delete that file, and sign your devices in again"))?;
        let stored = stored.filter(|stored| token.is_some() && stored.token == token);
        let mut records = Records { token, ..stored.unwrap_or_default() };
        records.links.retain(|link| !link.expires.remaining().is_zero());
        records.devices.retain(|record| record.device.idle_for() < Device::IDLE_LIMIT);
        Ok(records)
    }

    pub(crate) fn edit<T>(&self, change: impl FnOnce(&mut Records) -> Result<T>) -> Result<T> {
        let _lock = self.0.lock_for_edit()?;
        let before = self.read()?;
        let mut records = before.clone();
        let outcome = change(&mut records)?;
        if records != before {
            files::write_json(&self.path(), &records, Durability::Private)?;
        }
        Ok(outcome)
    }
}

impl Records {
    fn spend(&mut self, index: usize, offer: &Redemption) -> Result<SignIn> {
        let link = &mut self.links[index];
        let (record, sign_in) = DeviceRecord::new(link.origin.clone(), &offer.user_agent)?;
        let spent = Spent { on: record.device.id.clone(), attempt: offer.attempt.as_deref().map(Hash::of) };
        // On a retry, the secrets of the first try never arrived.
        if let Some(earlier) = link.spent.replace(spent) {
            self.devices.retain(|record| record.device.id != earlier.on);
        }
        if self.devices.len() >= MAX_DEVICES {
            bail!(Refused, "{MAX_DEVICES} devices are signed in; end some with `radian hub devices revoke`");
        }
        self.devices.push(record);
        Ok(sign_in)
    }
}
