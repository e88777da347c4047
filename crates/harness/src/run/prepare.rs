//! Works out what a run starts from: its case's values, secrets, files and address, and its session's options.

use std::{path::PathBuf, sync::Arc};

use autobrowse_browser::{Downloads, Options, Writes};
use autobrowse_core::{
    FORMAT_VERSION,
    event::Event,
    inputs::{self, Inputs, Moment},
    policy::{DomainPolicy, WriteMode, web_url},
    run::{RunInfo, Source},
    secret::{Secret, Secrets, mark},
    skill::SecretParameter,
    task::Task,
    usage::Role,
};
use autobrowse_replay::Values;
use autobrowse_workspace::{Recorder, TaskFolder};
use url::Url;

use crate::{
    error::{HarnessError, Result},
    job::{Attempt, Driver},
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
                value: rig.variables.secret(name, &secret.env)?,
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

    pub(super) fn info(&self, folder: &TaskFolder, attempt: &Attempt) -> RunInfo {
        let (strategy_version, model, source) = match &attempt.driver {
            Driver::Agent { version, .. } => {
                (*version, attempt.models.of(Role::Inner).to_string(), attempt.models.source())
            }
            Driver::Teacher { version, .. } => (Some(*version), "taught".into(), Source::Taught),
            Driver::Replay { .. } => (None, "replay".into(), Source::Replay),
        };
        let built_in = inputs::placeholders(&folder.task.brief).filter(|name| inputs::is_built_in(name));
        RunInfo {
            version: FORMAT_VERSION,
            task: folder.task.name.clone(),
            run: attempt.run,
            case: attempt.case,
            inputs: self.values.inputs.clone(),
            strategy_version,
            fingerprint: attempt.fingerprint.clone(),
            model,
            source,
            worked_out: built_in.map(|name| (name.to_owned(), self.values.fill(&inputs::placeholder(name)))).collect(),
            today: attempt.today,
            started_at: chrono::Utc::now(),
        }
    }
}

/// The declared secrets, and the inputs that are secrets by their names.
fn secrets_of(rig: &Rig, task: &Task, given: &Inputs, start: Option<&Url>) -> Result<Secrets> {
    let secret = |(name, SecretParameter { env, domains }): (&str, SecretParameter)| {
        // A task that came over the queue has a mark in the value's place.
        let written = given.get(name).filter(|value| !value.is_empty() && *value != mark(name)).map(String::from);
        let value = written.or_else(|| rig.variables.secret(name, &env));
        let value = value.ok_or_else(|| HarnessError::NoSecret { task: task.name.clone(), name: name.into(), env })?;
        if domains.is_empty() {
            return Err(HarnessError::SecretWithoutSite { task: task.name.clone(), name: name.into() });
        }
        Ok(Secret { name: name.into(), value, domains })
    };
    let secrets = task.input_names().filter_map(|name| Some((name, task.secret(name, start)?)));
    secrets.map(secret).collect::<Result<_>>().map(Secrets::new)
}

/// The secrets of every case that are known here, for redacting text about the task as a whole.
pub(crate) fn known_secrets(rig: &Rig, task: &Task) -> Secrets {
    let declared = task.secrets.iter().filter_map(|(name, source)| {
        Some(Secret { name: name.clone(), value: rig.variables.secret(name, &source.env)?, domains: Vec::new() })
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

pub(super) fn session_options(
    rig: &Rig,
    folder: &TaskFolder,
    attempt: &Attempt,
    prepared: &Prepared,
    dir: &std::path::Path,
    writes: WriteMode,
    recorder: &Recorder,
) -> Result<Options> {
    let task = &folder.task;
    let (journal, secrets) = (recorder.clone(), prepared.secrets.clone());
    let policy = match &attempt.driver {
        Driver::Replay { skill, .. } => skill.policy(),
        _ => DomainPolicy::of_run(task.allowed_domains.clone(), task.blocked_domains.clone()),
    };
    Ok(Options {
        policy,
        secrets: prepared.secrets.clone(),
        writes: if writes == WriteMode::Allow { Writes::Allow } else { Writes::Hold },
        harmless: [task.harmless.clone(), attempt.harmless.clone()].concat(),
        journal: Some(Arc::new(move |write| {
            journal
                .record(Event::Writing { request: secrets.redact(&write.to_string()) })
                .map_err(std::io::Error::other)
        })),
        downloads: Downloads(dir.join("downloads")),
        screenshots: dir.join("screenshots"),
        uploads: prepared.files.iter().cloned().chain([folder.dir.join("files")]).collect(),
        is_guarded: true,
        observes: true,
        records: !matches!(attempt.driver, Driver::Replay { .. }),
        ..rig.options_with_profile(task.profile.as_deref(), prepared.secrets.iter().next().is_some())?
    })
}
