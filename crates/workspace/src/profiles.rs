//! Saved sign-ins. They live with the user, not in a workspace, which may be shared or committed.

use std::path::PathBuf;

use autobrowse_core::FORMAT_VERSION;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{At, Lock, Result, checked_name, read_json, write_json};

#[derive(Clone, Debug)]
pub struct Profiles(pub PathBuf);

#[derive(Serialize, Deserialize)]
struct Profile<T> {
    version: u32,
    state: T,
}

impl Profiles {
    fn path(&self, name: &str, ending: &str) -> Result<PathBuf> {
        Ok(self.0.join(format!("{}.{ending}", checked_name(name)?)))
    }

    /// Reading needs no lock, so each run gets its own copy.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(read_json::<Profile<T>>(&self.path(name, "json")?)?.map(|profile| profile.state))
    }

    pub fn lock(&self, name: &str) -> Result<Lock> {
        autobrowse_os::ensure_private_dir(&self.0).at(&self.0)?;
        Lock::take(&self.path(name, "lock")?, &format!("the profile {name}"))
    }

    pub fn write<T: Serialize>(&self, name: &str, state: T, _held: &Lock) -> Result<()> {
        write_json(&self.path(name, "json")?, &Profile { version: FORMAT_VERSION, state }, true)
    }
}
