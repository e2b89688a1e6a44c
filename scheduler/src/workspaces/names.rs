//! Paths in a saved tree. Git holds neither a `.git` nor an empty folder, so `%` escapes the first,
//! and alone stands for the second.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const ESCAPE: u8 = b'%';

#[derive(Debug, PartialEq, Eq)]
pub enum Saved {
    File(PathBuf),
    EmptyFolder(PathBuf),
}

impl Saved {
    pub fn encode(&self) -> Vec<u8> {
        let escaped = |name: &OsStr| {
            let lowercase = name.as_bytes().to_ascii_lowercase();
            // Git also refuses what Windows would read as `.git`.
            let is_git = |part: &[u8]| {
                let rest = part.strip_prefix(b".git").or(part.strip_prefix(b"git~1"));
                rest.is_some_and(|rest| {
                    rest.iter().take_while(|&&it| it != b':').all(|it| b". ".contains(it))
                })
            };
            let needs_it = lowercase.starts_with(&[ESCAPE]) || is_git(&lowercase);
            [&[ESCAPE][..usize::from(needs_it)], name.as_bytes()].concat()
        };
        let (Self::File(path) | Self::EmptyFolder(path)) = self;
        let marker = matches!(self, Self::EmptyFolder(_)).then(|| vec![ESCAPE]);
        Vec::from_iter(path.iter().map(escaped).chain(marker)).join(&b'/')
    }

    /// `None` for a path that would lead out of the workspace.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut names = Vec::from_iter(bytes.split(|&byte| byte == b'/'));
        let is_folder = names.pop_if(|last| **last == [ESCAPE]).is_some();
        let plain = names.into_iter().map(|name| {
            let name = name.strip_prefix(&[ESCAPE]).unwrap_or(name);
            (!matches!(name, b"" | b"." | b"..")).then(|| Path::new(OsStr::from_bytes(name)))
        });
        plain.collect::<Option<_>>().map(if is_folder { Self::EmptyFolder } else { Self::File })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_path_comes_back_and_none_is_saved_as_dot_git(
            names in prop::collection::vec(r"%{0,2}(\.git|\.GIT|git~1|\.gitignore|%|é|a\n)[. ]?", 1..4),
            is_folder: bool,
        ) {
            let path = PathBuf::from_iter(names);
            let saved = if is_folder { Saved::EmptyFolder(path) } else { Saved::File(path) };
            let encoded = saved.encode();
            prop_assert!(!encoded.split(|&byte| byte == b'/').any(|name| name.eq_ignore_ascii_case(b".git")));
            prop_assert_eq!(Saved::decode(&encoded), Some(saved));
        }
    }

    #[test]
    fn no_path_leads_out() {
        for path in ["../a", "%../a", "/a", "a/%/b", "a/%../%"] {
            assert_eq!(Saved::decode(path.as_bytes()), None, "{path}");
        }
    }
}
