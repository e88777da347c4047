//! Works out one case of a task: its values, secrets, files and address.

use std::path::PathBuf;

use autobrowse_core::{
    inputs::{Inputs, Moment},
    policy::{HostPattern, web_url},
    secret::{Secret, Secrets, mark},
    task::Task,
};
use autobrowse_replay::Values;
use autobrowse_workspace::TaskFolder;
use url::Url;

use crate::{
    error::{HarnessError, Result},
    job::Attempt,
    rig::Rig,
};

pub(crate) struct Prepared {
    /// Without secrets.
    pub values: Values,
    pub secrets: Secrets,
    /// Files that inputs name.
    pub files: Vec<PathBuf>,
    pub start: Option<Url>,
}

impl Prepared {
    pub async fn new(rig: &Rig, folder: &TaskFolder, attempt: &Attempt) -> Result<Self> {
        let task = &folder.task;
        let moment = Moment { today: attempt.today, ..rig.moment() };
        let given = &task.cases[attempt.case - 1].inputs;
        let plain: Inputs = given.iter().filter(|(name, _)| !task.is_secret(name)).collect();
        let skills_use_playground = attempt
            .skills
            .iter()
            .any(|skill| skill.start().is_some_and(|start| start.starts_with(autobrowse_core::task::PLAYGROUND)));
        let playground =
            rig.playground_if(task.uses_playground() || (task.url.is_none() && skills_use_playground)).await?;
        let values = Values { inputs: moment.expand_all(&plain)?, moment, playground };
        let start = task.url.as_ref().and_then(|url| web_url(&values.fill_url(url)));
        let mut secrets = secrets_of(rig, task, given, start.as_ref())?;
        // A skill that may be called brings its own, where the environment has them.
        let parameters = attempt.skills.iter().flat_map(|skill| &skill.inputs);
        let of_skills = parameters.filter_map(|(name, parameter)| {
            let secret = parameter.secret.as_ref()?;
            Some(Secret {
                name: name.clone(),
                value: rig.secret_variable(name, &secret.env)?,
                domains: secret.domains.clone(),
            })
        });
        secrets = secrets.with(&Secrets::new(of_skills.collect()));
        let files = values
            .inputs
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(_, value)| folder.dir.join(value))
            .filter(|path| path.is_file());
        Ok(Self { files: files.collect(), values, secrets, start })
    }
}

impl Rig {
    fn secret_variable(&self, name: &str, env: &str) -> Option<String> {
        self.variable(&format!("AUTOBROWSE_{}", name.to_uppercase())).or_else(|| self.variable(env))
    }
}

/// The declared secrets, and the inputs that are secrets by their names.
fn secrets_of(rig: &Rig, task: &Task, given: &Inputs, start: Option<&Url>) -> Result<Secrets> {
    let undeclared = given.names().into_iter().filter(|name| task.is_secret(name) && !task.secrets.contains_key(*name));
    let secret = |name: &str| {
        let declared = task.secrets.get(name);
        let env = declared.map_or_else(|| autobrowse_core::secret::variable_for(name), |source| source.env.clone());
        // A task that came over the queue has a mark in the value's place.
        let written = given.get(name).filter(|value| !value.is_empty() && *value != mark(name)).map(String::from);
        let value = written.or_else(|| rig.secret_variable(name, &env));
        let value = value.ok_or_else(|| HarnessError::NoSecret { task: task.name.clone(), name: name.into(), env })?;
        let domains = declared.map(|source| source.domains.clone()).filter(|domains| !domains.is_empty());
        let domains = domains.or_else(|| start.map(|url| vec![HostPattern::site(url)]));
        let domains =
            domains.ok_or_else(|| HarnessError::SecretWithoutSite { task: task.name.clone(), name: name.into() })?;
        Ok(Secret { name: name.into(), value, domains })
    };
    task.secrets.keys().map(String::as_str).chain(undeclared).map(secret).collect::<Result<_>>().map(Secrets::new)
}

/// The secrets of every case that are known here, for redacting text about the task as a whole.
pub(crate) fn known_secrets(rig: &Rig, task: &Task) -> Secrets {
    let declared = task.secrets.iter().filter_map(|(name, source)| {
        Some(Secret { name: name.clone(), value: rig.secret_variable(name, &source.env)?, domains: Vec::new() })
    });
    Secrets::new(task.written_secrets().iter().cloned().chain(declared).collect())
}

/// Fails if a secret of any case is not set. Returns whether there are any.
pub(crate) fn require_secrets(rig: &Rig, task: &Task) -> Result<bool> {
    let anywhere = task.url.as_ref().and_then(|_| web_url("localhost"));
    task.cases.iter().try_fold(false, |any, case| {
        Ok(secrets_of(rig, task, &case.inputs, anywhere.as_ref())?.iter().next().is_some() || any)
    })
}
