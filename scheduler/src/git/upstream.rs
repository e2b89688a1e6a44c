//! What a clone needs from the owner before it can merge a newer target.

use hub_core::Result;
use hub_core::git::CommitId;
use hub_core::process::Stop;

use super::submodules::Submodule;
use super::{Lent, PrivateClone, Repository};
use crate::config::WorkspaceConfig;
use crate::layout::Place;
use crate::records::Record;

/// How the target's submodules have changed since a clone last took it in.
#[derive(Default)]
pub struct Upstream {
    moved: Vec<Submodule>,
    removed: Vec<String>,
}

impl Repository {
    /// Call this before the clone is opened: it may have more to borrow.
    pub fn upstream(
        &self,
        place: &Place,
        base: &CommitId,
        target: &CommitId,
        stop: &Stop,
    ) -> Result<Upstream> {
        if base == target {
            return Ok(Upstream::default());
        }
        self.fetch_contents(target, stop)?;
        let (before, mut moved) = (self.declared(base)?, self.submodules(target, target, stop)?);
        let mut removed = Vec::from_iter(before.iter().map(|it| it.path.clone()));
        removed.retain(|path| !moved.iter().any(|it| it.declared.path == *path));

        // One that the target left alone may be where the agent wants it, with those inside it.
        let is_same = |path: &str, commit| {
            moved.iter().any(|it| it.declared.path == path && it.declared.commit == commit)
        };
        let same = Vec::from_iter(before.into_iter().filter(|it| is_same(&it.path, it.commit.clone())));
        moved.retain(|it| {
            !same.iter().any(|same| std::path::Path::new(&it.declared.path).starts_with(&same.path))
        });
        if !moved.is_empty() {
            let mut lent = Lent::read(&place.dir).unwrap_or_default();
            lent.readable.extend(moved.iter().flat_map(Submodule::borrows));
            lent.write(&place.dir)?;
        }
        Ok(Upstream { moved, removed })
    }
}

impl PrivateClone {
    /// A merge moves only the pointers. If the files stayed behind, the next commit would move them back.
    pub fn follow(&self, upstream: &Upstream, config: &WorkspaceConfig) -> Result<()> {
        self.ignore(upstream.removed.iter())?;
        self.fill_submodules(&upstream.moved, config).map(drop)
    }
}
