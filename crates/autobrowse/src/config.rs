//! `autobrowse.toml` and `.env`.

use std::{
    collections::HashMap,
    num::NonZero,
    path::{Path, PathBuf},
};

use autobrowse_model::{ModelName, Price, Tuning};
use autobrowse_workspace::read_text;
use serde::Deserialize;

use crate::{
    cli::Place,
    error::{Error, Result},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub models: Models,
    /// Settings of single models, by id.
    pub model: HashMap<String, Tuning>,
    pub prices: HashMap<String, Price>,
    pub limits: Limits,
    pub browser: Browser,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    pub inner: Option<ModelName>,
    pub outer: Option<ModelName>,
    pub judge: Option<ModelName>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub passes: Option<NonZero<usize>>,
    pub iterations: Option<NonZero<usize>>,
    pub max_turns: Option<NonZero<u32>>,
    pub jobs: Option<NonZero<usize>>,
    pub budget: Option<f64>,
    pub rate: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Browser {
    pub env: Option<Place>,
    pub executable: Option<PathBuf>,
    pub headed: bool,
    pub args: Vec<String>,
    pub download_host: Option<String>,
    /// After this long with no command, the daemon of `browse` exits.
    pub idle_seconds: Option<u64>,
}

impl Config {
    pub fn read(workspace: &Path) -> Result<Self> {
        let path = workspace.join("autobrowse.toml");
        let text = read_text(&path)?.unwrap_or_default();
        toml::from_str(&text).map_err(|error: toml::de::Error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
            Error::Settings { path, line, problem: format!("{}. docs/commands.md shows the settings", error.message()) }
        })
    }
}

/// The variables of the workspace's `.env`. An error never shows the line, which may hold a key.
pub fn dotenv(workspace: &Path) -> Result<HashMap<String, String>> {
    let path = workspace.join(".env");
    let text = read_text(&path)?.unwrap_or_default();
    let line_of = |culprit: &str| {
        text.lines().position(|line| line.contains(culprit.lines().next().unwrap_or_default())).unwrap_or(0) + 1
    };
    let failed = |line, problem: &str| Error::Settings { path: path.clone(), line, problem: problem.into() };
    // `$word` in a password would silently be replaced by the variable of that name.
    let has_dollar = |line: &str| {
        line.split_once('=').is_some_and(|(_, value)| {
            !value.trim().starts_with('\'') && value.replace("${", "").replace("\\$", "").contains('$')
        })
    };
    if let Some(index) = text.lines().position(|line| !line.trim().starts_with('#') && has_dollar(line)) {
        return Err(failed(
            index + 1,
            "a `$` in a value is ambiguous. Put the value in single quotes, or write ${NAME} for a variable",
        ));
    }
    dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(|error| {
        let line = if let dotenvy::Error::LineParse(culprit, _) = &error { line_of(culprit) } else { 1 };
        failed(line, "it is not NAME=value. Put a value with spaces in quotes")
    })
}
