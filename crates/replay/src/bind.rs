//! Checks the inputs of a replay before any browser starts.

use std::path::PathBuf;

use autobrowse_core::{
    inputs::{BadDate, Inputs, Moment, key},
    secret::{Secret, Secrets},
    skill::Skill,
    values::Values,
};

/// A skill's inputs, checked and sorted into plain values, secrets and files.
#[derive(Clone, Debug)]
pub struct Bound {
    pub values: Values,
    pub secrets: Secrets,
    pub files: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("`{name}` is not an input of {skill}. {known}")]
    Unknown { name: String, skill: String, known: String },
    #[error("the input `{0}` is missing or empty. Give it as --input {0}=VALUE, or in a column of that name")]
    Missing(String),
    #[error("the secret `{name}` is missing. Set {env} in the environment, or give --input {name}=VALUE")]
    MissingSecret { name: String, env: String },
    #[error("the input `{name}` must name a file, and there is none at {path}")]
    NoFile { name: String, path: String },
    #[error(transparent)]
    Date(#[from] BadDate),
}

impl Bound {
    /// Refuses names that the skill does not take.
    pub fn check_names<'a>(skill: &Skill, mut names: impl Iterator<Item = &'a str>) -> Result<(), InputError> {
        let Some(name) = names.find(|name| skill.inputs.keys().all(|known| key(known) != key(name))) else {
            return Ok(());
        };
        let all = skill.inputs.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let known = if all.is_empty() { "It takes none".into() } else { format!("Its inputs are: {all}") };
        Err(InputError::Unknown { name: name.into(), skill: skill.name.clone(), known })
    }

    /// `secret_of` looks up, by its name and its variable, a secret that is not among the inputs.
    pub fn new(
        skill: &Skill,
        given: &Inputs,
        moment: Moment,
        secret_of: impl Fn(&str, &str) -> Option<String>,
    ) -> Result<Self, InputError> {
        Self::check_names(skill, given.names().into_iter())?;
        let (mut inputs, mut secrets, mut files) = (Inputs::default(), Vec::new(), Vec::new());
        for (name, parameter) in &skill.inputs {
            let value = given.get(name).or(parameter.default.as_deref()).filter(|value| !value.trim().is_empty());
            match (&parameter.secret, value) {
                (Some(secret), _) => {
                    let found = value.map(String::from).or_else(|| secret_of(name, &secret.env));
                    let missing = || InputError::MissingSecret { name: name.clone(), env: secret.env.clone() };
                    let value = found.or(parameter.optional.then(String::new)).ok_or_else(missing)?;
                    secrets.push(Secret { name: name.clone(), value, domains: secret.domains.clone() });
                }
                (None, None) if parameter.optional => inputs.set(name, ""),
                (None, None) => return Err(InputError::Missing(name.clone())),
                (None, Some(value)) if parameter.file => {
                    let path = std::fs::canonicalize(moment.expand(value)?).ok().filter(|path| path.is_file());
                    let path = path.ok_or_else(|| InputError::NoFile { name: name.clone(), path: value.into() })?;
                    inputs.set(name, path.display().to_string());
                    files.push(path);
                }
                (None, Some(value)) => inputs.set(name, moment.expand(value)?),
            }
        }
        Ok(Self { values: Values { inputs, moment, playground: None }, secrets: Secrets::new(secrets), files })
    }
}

/// The inputs of a skill that another calls. They name no files of their own, and its secrets are the session's.
pub fn plain_inputs(skill: &Skill, given: &Inputs) -> Result<Inputs, InputError> {
    Bound::check_names(skill, given.names().into_iter())?;
    let value = |(name, parameter): (&String, &autobrowse_core::skill::Parameter)| match given
        .get(name)
        .or(parameter.default.as_deref())
        .unwrap_or_default()
    {
        value if value.trim().is_empty() && !parameter.optional => Err(InputError::Missing(name.clone())),
        value => Ok((name.clone(), value.to_owned())),
    };
    skill.inputs.iter().filter(|(_, parameter)| parameter.secret.is_none()).map(value).collect()
}
