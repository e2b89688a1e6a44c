//! `radian hub devices`

use devices::Devices;
use hub_core::terminal::say;
use hub_core::{Context, Home, Result};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Command {
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    subcommand: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Sign a device out, at once. `radian hub token rotate` signs out all
    Revoke { id: String },
}

impl Command {
    pub fn run(self, home: &Home) -> Result<()> {
        let devices = Devices::of(home);
        if let Some(Subcommand::Revoke { id }) = self.subcommand {
            let device = devices.revoke(&id.parse()?)?;
            say(format_args!("revoked {} ({})", device.id, device.name));
            return Ok(());
        }
        let all = devices.list()?;
        if self.json {
            say(serde_json::to_string_pretty(&all).context("cannot write JSON")?);
        } else if all.is_empty() {
            say("no device is signed in; `radian hub pair --web` signs one in");
        } else {
            let width = all.iter().map(|device| device.name.len()).max().unwrap_or_default();
            for device in all {
                say(format_args!(
                    "{}  {:width$}  last used {}  {}",
                    device.id, device.name, device.last_used, device.origin
                ));
            }
        }
        Ok(())
    }
}
