//! A folder's files as one object.

use std::{
    collections::BTreeMap,
    io,
    path::{Component, Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Bundle(BTreeMap<PathBuf, File>);

#[derive(Serialize, Deserialize)]
struct File {
    base64: String,
    is_executable: bool,
}

impl Bundle {
    pub fn add(&mut self, path: impl Into<PathBuf>, bytes: &[u8], is_executable: bool) {
        self.0.insert(path.into(), File { base64: BASE64_STANDARD.encode(bytes), is_executable });
    }

    /// Adds every file below `folder`, under `prefix`.
    pub fn add_folder(&mut self, prefix: &str, folder: &Path) -> io::Result<()> {
        for entry in walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let relative = entry.path().strip_prefix(folder).map_err(io::Error::other)?;
            self.add(Path::new(prefix).join(relative), &std::fs::read(entry.path())?, false);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, prefix: &str) -> bool {
        self.0.keys().any(|path| path.starts_with(prefix))
    }

    /// Writes the files under `prefix` into `folder`, and nowhere else. `adapt` may change each one.
    pub fn unpack(&self, prefix: &str, folder: &Path, adapt: impl Fn(&Path, Vec<u8>) -> Vec<u8>) -> io::Result<()> {
        let mut files: Vec<_> =
            self.0.iter().filter_map(|(path, file)| Some((path.strip_prefix(prefix).ok()?, file))).collect();
        // A run counts as ended once its result is there.
        files.sort_by_key(|(path, _)| path.ends_with("result.json"));
        for (relative, file) in files {
            if !relative.components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(io::Error::other(format!("{} would leave its folder", relative.display())));
            }
            let (path, bytes) =
                (folder.join(relative), BASE64_STANDARD.decode(&file.base64).map_err(io::Error::other)?);
            autobrowse_workspace::write_atomically(&path, &adapt(relative, bytes), true).map_err(io::Error::other)?;
            if file.is_executable {
                autobrowse_os::make_executable(&path)?;
            }
        }
        Ok(())
    }
}
