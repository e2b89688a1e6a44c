//! What git says of a repository that seldom changes.

use std::path::{Path, PathBuf};

use hub_core::Result;
use hub_core::files::Stamp;
use hub_core::git::Git;

use super::fields;

#[derive(Debug)]
pub struct GitFacts {
    pub common_dir: PathBuf,
    pub object_format: String,
    pub remotes: Vec<String>,
    /// The owner's git settings. Of two with one key, the later wins.
    settings: Vec<(String, String)>,
    config_stamp: Option<Stamp>,
}

impl GitFacts {
    pub fn read(root: &Path) -> Result<Self> {
        let root = root.to_owned();
        let asked = ["rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir"];
        let answer = Git::new(&root, asked).text()?;
        let (object_format, common_dir) = answer.split_once('\n').unwrap_or_default();
        let config_stamp = Stamp::of(&Path::new(common_dir).join("config")).and_then(Stamp::settled);

        let listed = Git::new(&root, ["config", "--list", "--show-scope", "-z"]).text()?;
        let scoped = Vec::from_iter(fields(&listed));
        // The command's scope holds radian's own overrides.
        let owners = scoped.as_chunks().0.iter().filter(|[scope, _]| *scope != "command");
        let settings = owners.map(|[_, setting]| setting.split_once('\n').unwrap_or((setting, "true")));
        let mut facts = Self {
            common_dir: common_dir.into(),
            object_format: object_format.into(),
            remotes: Vec::new(),
            settings: settings.map(|(key, value)| (key.into(), value.into())).collect(),
            config_stamp,
        };
        facts.remotes = facts.named_in("remote", |_, _| true);
        Ok(facts)
    }

    pub fn still_hold(&self) -> bool {
        self.config_stamp.is_some() && self.config_stamp == Stamp::of(&self.common_dir.join("config"))
    }

    /// The section and the name in `key` must be in lowercase.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Each `x` for which `<section>.x.<flag>` is true.
    pub fn flagged(&self, section: &str, flag: &str) -> Vec<String> {
        self.named_in(section, |name, value| {
            name == flag && ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str())
        })
    }

    fn named_in(&self, section: &str, is_wanted: impl Fn(&str, &str) -> bool) -> Vec<String> {
        let named = self.settings.iter().filter_map(|(key, _)| {
            let (named, name) = key.strip_prefix(section)?.strip_prefix('.')?.rsplit_once('.')?;
            is_wanted(name, self.setting(key)?).then(|| named.to_owned())
        });
        Vec::from_iter(named.collect::<std::collections::BTreeSet<_>>())
    }
}
