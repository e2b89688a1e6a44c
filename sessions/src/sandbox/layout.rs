//! Reduces rules to the few that matter, on real paths. Whatever no rule covers is hidden.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use hub_core::{Result, bail};

use super::policy::{Access, Rule};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

#[derive(Debug, Default)]
pub(super) struct Layout {
    /// Parents first. Each rule differs from the one that encloses it.
    pub rules: Vec<Rule>,
    /// The hidden symbolic links that lead to visible paths, each with its target.
    pub links: BTreeMap<PathBuf, PathBuf>,
}

impl Layout {
    pub fn of(rules: impl IntoIterator<Item = Rule>) -> Result<Self> {
        let (mut real, mut links) = (BTreeMap::new(), BTreeMap::new());
        for rule in rules {
            let Some(route) = Route::to(&rule.path) else { continue };
            real.insert(route.end, rule.access);
            if rule.access != Access::Hidden {
                links.extend(route.links);
            }
        }
        let mut layout = Self::default();
        for (path, access) in real {
            if layout.access(&path) != access {
                layout.rules.push(access.to(path));
            }
        }
        for (link, target) in links {
            match layout.access(&link) {
                Access::Hidden => drop(layout.links.insert(link, target)),
                Access::Read => {}
                Access::Write => bail!(
                    Refused,
                    "the sandbox would open a path through {}, a link that code inside can change; \
                     remove the link, or name its target",
                    link.display()
                ),
            }
        }
        Ok(layout)
    }

    /// The writable folders above a narrower rule. Renaming one would move its path out from under it.
    #[cfg(target_os = "linux")]
    pub fn folders_to_pin(&self) -> impl Iterator<Item = &Path> {
        let above = self.rules.iter().flat_map(|rule| rule.path.ancestors().skip(1));
        above.filter(|dir| self.access(dir) == Access::Write)
    }

    /// The access to a real path.
    fn access(&self, path: &Path) -> Access {
        let nearest = self.rules.iter().rfind(|rule| path.starts_with(&rule.path));
        nearest.map_or(Access::Hidden, |rule| rule.access)
    }
}

/// Where a path leads, and through which links.
struct Route {
    end: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Route {
    fn to(path: &Path) -> Option<Self> {
        let mut route = Self { end: PathBuf::new(), links: Vec::new() };
        route.follow(&std::path::absolute(path).ok().filter(|path| path.exists())?)?;
        Some(route)
    }

    fn follow(&mut self, path: &Path) -> Option<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(self.end.pop()),
                Component::RootDir | Component::Prefix(_) => self.end.push(component),
                Component::Normal(name) => match fs::read_link(self.end.join(name)) {
                    Ok(target) if self.links.len() < MAX_LINKS => {
                        self.links.push((self.end.join(name), target.clone()));
                        self.follow(&target)?;
                    }
                    Err(not_a_link) if not_a_link.kind() == ErrorKind::InvalidInput => self.end.push(name),
                    _ => return None,
                },
            }
        }
        Some(())
    }
}
