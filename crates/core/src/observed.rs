//! What a program did in one trial. Certification merges these into `skill.json`.

use serde::{Deserialize, Serialize};

use crate::{
    skill::{KnownCall, SignIn},
    writes::KnownWrite,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observed {
    /// One entry for each call that was made, in order.
    pub calls: Vec<KnownCall>,
    /// Each write, with the key of the call that made it.
    pub writes: Vec<(String, KnownWrite)>,
    /// The lines of the program that made calls.
    pub lines: Vec<u32>,
    pub sign_in: Option<SignIn>,
    /// Inputs that were uploaded as files.
    pub files: Vec<String>,
    /// The skills that it called.
    pub skills: Vec<String>,
    /// It ended by calling `fail`.
    pub declined: bool,
}
