//! The user's configuration file. Each crate declares the sections that it reads.

use std::env;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::http::Origin;
use crate::process::OwnBinary;
use crate::toml_file::{Bounded, TomlFile};
use crate::{Context, Home, Result, bail};

/// A top-level table of the configuration. Register it so that start-up checks it:
/// `inventory::submit! { SectionEntry::of::<MySection>() }`.
pub trait Section: DeserializeOwned + Default {
    const NAME: &'static str;
}

pub struct SectionEntry {
    pub(crate) name: &'static str,
    check: fn(&TomlFile, &mut Vec<String>) -> Result<()>,
}

impl SectionEntry {
    pub const fn of<S: Section>() -> Self {
        Self {
            name: S::NAME,
            check: |file, unknown| file.section::<S>(S::NAME, |key| unknown.push(key)).map(drop),
        }
    }
}

inventory::collect!(SectionEntry);

/// What a radian process is started with: its home, its configuration as read then, and its binary.
#[derive(Debug, Clone)]
pub struct Settings {
    home: Home,
    file: TomlFile,
    binary: OwnBinary,
}

impl Settings {
    /// Reads `config`, which must exist. Else `$RADIAN_CONFIG`, else the home's own file, which need not.
    pub fn load(home: Home, config: Option<&Path>) -> Result<Self> {
        if let Some(path) = config.filter(|path| !path.exists()) {
            bail!(NotFound, "there is no file {}; correct --config", path.display());
        }
        let from_env = || env::var_os("RADIAN_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = config.map(Path::to_owned).or_else(from_env);
        let path = path.unwrap_or_else(|| home.root().join("config/config.toml"));
        let file = read_or_empty(&std::path::absolute(&path).at(&path)?)?;
        Ok(Self { home, file, binary: OwnBinary::record()? })
    }

    /// The same settings, with the file as it is now.
    pub fn reload(&self) -> Result<Self> {
        Ok(Self { file: read_or_empty(self.file.path())?, ..self.clone() })
    }

    /// The same settings with one key replaced, as by a flag. The file is not changed.
    pub fn with_value(self, section: &str, key: &str, value: &str) -> Result<Self> {
        // Now, while an error can still name the right line.
        self.check()?;
        let mut sections: toml::Table = self.file.parse()?;
        if let toml::Value::Table(keys) = sections.entry(section).or_insert(toml::Table::new().into()) {
            keys.insert(key.to_owned(), value.into());
        }
        Ok(Self { file: TomlFile::new(self.file.path(), &sections.to_string()), ..self })
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn file(&self) -> &TomlFile {
        &self.file
    }

    pub fn binary(&self) -> &OwnBinary {
        &self.binary
    }

    pub fn section<S: Section>(&self) -> Result<S> {
        Ok(self.file.section(S::NAME, drop)?.unwrap_or_default())
    }

    /// Checks every registered section, and returns the keys that nothing reads.
    pub fn check(&self) -> Result<Vec<String>> {
        let mut unknown = Vec::new();
        for name in self.file.section_names()? {
            match inventory::iter::<SectionEntry>().find(|entry| entry.name == name) {
                Some(entry) => (entry.check)(&self.file, &mut unknown)?,
                None => unknown.push(name),
            }
        }
        Ok(unknown)
    }

    /// Starts another radian process of this build, with this home and configuration file.
    pub fn radian(&self) -> Command {
        let mut command = self.binary.command();
        command.envs(self.as_env());
        command
    }

    pub(crate) fn as_env(&self) -> [(&'static str, &Path); 2] {
        [("RADIAN_HOME", self.home.root()), ("RADIAN_CONFIG", self.file.path())]
    }
}

fn read_or_empty(path: &Path) -> Result<TomlFile> {
    Ok(TomlFile::read(path)?.unwrap_or_else(|| TomlFile::new(path, "")))
}

/// `[hub]`
#[derive(Debug, Clone, Deserialize)]
#[serde(default)]
pub struct HubConfig {
    #[serde(deserialize_with = "ip_address")]
    pub bind: IpAddr,
    pub port: Bounded<1, 65535>,
    /// Where browsers reach the hub, if not at its own address.
    pub url: Option<Origin>,
    pub tls: Option<TlsFiles>,
    pub concurrency: Bounded<1>,
    pub interval_secs: Bounded<5, 3600>,
    pub session_idle_secs: Bounded<60, 86400>,
    pub hooks: HubHooks,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct HubHooks {
    pub after_pending: Vec<String>,
}

/// Both in PEM form.
#[derive(Debug, Clone, Deserialize)]
pub struct TlsFiles {
    pub cert: UserPath,
    pub key: UserPath,
}

impl Section for HubConfig {
    const NAME: &'static str = "hub";
}

inventory::submit! { SectionEntry::of::<HubConfig>() }

impl HubConfig {
    pub fn address(&self) -> SocketAddr {
        SocketAddr::new(self.bind, self.port.get() as u16)
    }

    pub fn interval(&self) -> Duration {
        Duration::from_secs(self.interval_secs.get().into())
    }
}

impl Default for HubConfig {
    fn default() -> Self {
        Self {
            bind: Ipv4Addr::LOCALHOST.into(),
            port: Bounded::of::<7341>(),
            url: None,
            tls: None,
            concurrency: Bounded::of::<4>(),
            interval_secs: Bounded::of::<30>(),
            session_idle_secs: Bounded::of::<3600>(),
            hooks: HubHooks::default(),
        }
    }
}

fn ip_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IpAddr, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    value.as_str().and_then(|text| text.parse().ok()).ok_or_else(|| {
        serde::de::Error::custom("expected an IP address such as \"127.0.0.1\", with no host name or port")
    })
}

/// An absolute path, written as one or starting with `~/`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct UserPath(pub PathBuf);

impl TryFrom<PathBuf> for UserPath {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let path = in_home.unwrap_or(path);
        path.is_absolute().then_some(Self(path)).ok_or("expected a path that starts with / or ~/")
    }
}
