//! Reduces rules to the few that matter, on real paths. Whatever no rule covers is hidden.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use hub_core::{Result, bail};

use super::guard::Guard;
use super::policy::{Access, Rule};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

#[derive(Debug, Default)]
pub(super) struct Layout {
    /// Parents first. Each rule differs from the one that encloses it.
    pub rules: Vec<Rule>,
    /// The hidden symbolic links that lead to visible paths, each with its target.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// On real paths, which may not exist. Parents first.
    pub guards: Vec<Guard>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub allows_nesting: bool,
}

impl Layout {
    pub fn of(rules: impl IntoIterator<Item = Rule>, guards: &[Guard]) -> Result<Self> {
        let (mut real, mut links) = (BTreeMap::new(), BTreeMap::new());
        for rule in rules {
            let Some(route) = Route::to(&rule.path) else { continue };
            real.insert(route.end, rule.access);
            if rule.access != Access::Hidden {
                links.extend(route.links);
            }
        }
        let unguarded = Self::reduced(&real);
        let (mut guarded, mut links_to_guarded) = (BTreeMap::new(), Vec::new());
        for guard in guards {
            let mut route = Route::default();
            // A file that stands where a folder should be is guarded in the path's stead.
            let placeholder = route.follow(&guard.path).and(guard.placeholder.clone());
            links_to_guarded.extend(route.links.into_iter().map(|(link, _)| link));
            let above =
                route.end.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Guard::folder);
            let all = above.chain([Guard { path: route.end.clone(), placeholder }]);
            for guard in all.filter(|guard| unguarded.access(&guard.path) == Access::Write) {
                real.insert(guard.path.clone(), Access::Read);
                guarded.insert(guard.path.clone(), guard);
            }
        }
        let mut layout = Self::reduced(&real);
        layout.guards = guarded.into_values().collect();
        if let Some(link) = links_to_guarded.iter().find(|link| layout.access(link) == Access::Write) {
            bail!(
                Refused,
                "the sandbox cannot protect {}, since code inside could replace that link; \
                 put a copy of its target in its place",
                link.display()
            );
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

    fn reduced(real: &BTreeMap<PathBuf, Access>) -> Self {
        let mut layout = Self::default();
        for (path, &access) in real {
            if layout.access(path) != access {
                layout.rules.push(access.to(path));
            }
        }
        layout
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
#[derive(Default)]
struct Route {
    end: PathBuf,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Route {
    fn to(path: &Path) -> Option<Self> {
        let mut route = Self::default();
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
                    Err(no_link)
                        if matches!(no_link.kind(), ErrorKind::InvalidInput | ErrorKind::NotFound) =>
                    {
                        self.end.push(name);
                    }
                    _ => return None,
                },
            }
        }
        Some(())
    }
}
