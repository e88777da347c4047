//! What `run` was given: a compiled skill, an imported one, or instructions for a model.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use autobrowse_core::{
    from_stored,
    inputs::{Inputs, Moment},
    skill::{Parameter, Skill},
    task::Task,
    usage::Role,
};
use autobrowse_replay::{Bound, Imported, SignIns};
use autobrowse_workspace::{SkillFolder, TaskFolder, WorkspaceError, read_text};

use super::Played;
use crate::{
    error::{HarnessError, Result},
    rig::{Progress, Rig},
};

#[derive(Clone)]
pub enum Kind {
    Compiled(Arc<Skill>),
    /// With the text of its file.
    Imported(Arc<Imported>, Arc<str>),
    /// SKILL.md, performed by a model.
    Agent,
}

pub struct Playable {
    kind: Mutex<Kind>,
    /// The skills that it calls.
    pub called: Vec<Skill>,
    /// Its task and SKILL.md, which a model needs to perform it or to take over.
    pub task: Option<(Arc<TaskFolder>, String)>,
    /// Where repairs are saved.
    home: Option<SkillFolder>,
    pub(super) sign_ins: SignIns,
}

impl Playable {
    pub fn new(rig: &Rig, kind: Kind, called: Vec<Skill>, task: Option<(Arc<TaskFolder>, String)>) -> Self {
        let has_profile = rig.profile.is_some() || matches!(&kind, Kind::Compiled(skill) if skill.profile.is_some());
        Self { kind: Mutex::new(kind), called, task, home: None, sign_ins: SignIns::new(has_profile) }
    }

    /// A skill of the workspace, or a JSON file.
    pub fn find(rig: &Rig, name: &str, function: Option<&str>, by_agent: bool) -> Result<Self> {
        let path = Path::new(name);
        if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) {
            Self::from_file(rig, path, function)
        } else {
            Self::named(rig, name, by_agent)
        }
    }

    pub(super) fn named(rig: &Rig, name: &str, by_agent: bool) -> Result<Self> {
        let folder = rig.workspace.skill(name)?;
        if !folder.exists() {
            let names: Vec<_> = rig.workspace.skills().into_iter().map(|skill| skill.name).collect();
            let hint = if names.is_empty() {
                "Train one with `autobrowse iterate`".into()
            } else {
                format!("The skills are: {}", names.join(", "))
            };
            return Err(HarnessError::NoSkill { name: name.into(), hint });
        }
        let (compiled, certificate) = (folder.compiled()?, folder.certificate().ok().flatten());
        let task_name = certificate.as_ref().map_or(name, |certificate| &certificate.skill);
        let task = match rig.workspace.task(task_name) {
            Err(error) if by_agent => return Err(error.into()),
            task => task.ok().map(Arc::new).zip(folder.instructions()?),
        };
        let kind = match compiled {
            _ if by_agent => Kind::Agent,
            Some(skill) => Kind::Compiled(Arc::new(skill)),
            None => {
                return Err(HarnessError::NoReplay {
                    name: name.into(),
                    why: certificate
                        .and_then(|certificate| certificate.no_replay)
                        .unwrap_or_else(|| "the file is missing".into()),
                });
            }
        };
        let called = callable(&kind, |name| rig.workspace.skill(name).ok()?.compiled().ok()?);
        Ok(Self { home: Some(folder), ..Self::new(rig, kind, called, task) })
    }

    fn from_file(rig: &Rig, path: &Path, function: Option<&str>) -> Result<Self> {
        let text = read_text(path)?.ok_or_else(|| HarnessError::NoSkill {
            name: path.display().to_string(),
            hint: "There is no such file".into(),
        })?;
        let is_ours = serde_json::from_str::<serde_json::Value>(&text).is_ok_and(|json| {
            json["version"].is_u64() && json["steps"][0]["action"].is_null() && json["steps"].is_array()
        });
        if !is_ours {
            let imported = Imported::choose(&text, function)
                .map_err(|source| HarnessError::Import { path: path.into(), source })?;
            return Ok(Self::new(rig, Kind::Imported(Arc::new(imported), text.into()), Vec::new(), None));
        }
        let skill: Skill = from_stored(&text).map_err(|source| WorkspaceError::Stored { path: path.into(), source })?;
        let dir: PathBuf = path.parent().unwrap_or(path).into();
        let home = path.ends_with("skill.json").then(|| SkillFolder { name: skill.name.clone(), dir: dir.clone() });
        let kind = Kind::Compiled(Arc::new(skill));
        // An exported skill keeps those that it calls beside it.
        let beside = |name: &str| {
            autobrowse_workspace::read_json(
                &dir.join("called").join(autobrowse_core::skill::folder_name(name)).with_extension("json"),
            )
            .ok()?
        };
        let called =
            callable(&kind, |name| beside(name).or_else(|| rig.workspace.skill(name).ok()?.compiled().ok()?));
        Ok(Self { home, ..Self::new(rig, kind, called, None) })
    }

    pub fn kind(&self) -> Kind {
        self.kind.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Its name, inputs and output shape.
    pub fn signature(&self) -> Arc<Skill> {
        match (self.kind(), &self.task) {
            (Kind::Compiled(skill), _) => skill,
            (Kind::Imported(imported, _), _) => Arc::new(imported.signature()),
            (Kind::Agent, task) => {
                Arc::new(task.as_ref().map(|(folder, _)| signature_of(&folder.task)).unwrap_or_default())
            }
        }
    }

    /// The folder whose files it may upload by name.
    pub(super) fn files(&self) -> Option<PathBuf> {
        self.task
            .as_ref()
            .map(|(folder, _)| &folder.dir)
            .or(self.home.as_ref().map(|home| &home.dir))
            .map(|dir| dir.join("files"))
    }

    pub(super) fn bind(&self, rig: &Rig, inputs: &Inputs, moment: Moment) -> Result<Bound> {
        Ok(Bound::new(&self.signature(), inputs, moment, |name, env| rig.variables.secret(name, env))?)
    }

    /// Refuses what cannot work, without a browser. Secrets are the workers' own if the job `is_remote`.
    pub(super) fn check(&self, rig: &Rig, inputs: &Inputs, heals: bool, is_remote: bool) -> Result<()> {
        let signature = self.signature();
        let is_secret = |name: &&String| signature.inputs[*name].secret.is_some();
        if let Some(name) =
            signature.inputs.keys().filter(is_secret).find(|name| is_remote && inputs.get(name).is_some())
        {
            return Err(HarnessError::SecretOnQueue(name.clone()));
        }
        let bound = Bound::new(&signature, inputs, rig.moment(), |name, env| {
            if is_remote { Some(name.into()) } else { rig.variables.secret(name, env) }
        })?;
        if let Kind::Imported(imported, _) = self.kind() {
            imported
                .for_inputs(&bound.values.inputs)
                .map_err(|source| HarnessError::Import { path: signature.name.clone().into(), source })?;
        }
        if (heals || matches!(self.kind(), Kind::Agent)) && !is_remote {
            rig.model(&rig.models, Role::Inner, None)?;
        }
        Ok(())
    }

    /// Uses a healed skill from now on, and saves it with the old version kept.
    pub(super) fn keep_repairs(&self, rig: &Rig, played: &Played) {
        let Some(healed) = &played.healed else { return };
        let mut kind = self.kind.lock().unwrap_or_else(PoisonError::into_inner);
        let Kind::Compiled(before) = std::mem::replace(&mut *kind, Kind::Compiled(Arc::new(healed.clone()))) else {
            return;
        };
        // A skill that was trained anew meanwhile is not replaced by a repair of the old one.
        let is_unchanged = |home: &&SkillFolder| home.compiled().is_ok_and(|stored| stored.as_ref() == Some(&*before));
        if let Some(Err(error)) = self.home.as_ref().filter(is_unchanged).map(|home| home.write_compiled(Some(healed)))
        {
            rig.observer.progress(&healed.name, Progress::Warning(format!("the repair was not saved: {error}")));
        }
    }
}

/// The skills that this one calls, and that those call.
fn callable(kind: &Kind, load: impl Fn(&str) -> Option<Skill>) -> Vec<Skill> {
    let Kind::Compiled(skill) = kind else { return Vec::new() };
    let (mut pending, mut found): (Vec<String>, Vec<Skill>) = (skill.calls().map(String::from).collect(), Vec::new());
    while let Some(name) = pending.pop() {
        if let Some(skill) = load(&name).filter(|_| found.iter().all(|other| other.name != name)) {
            pending.extend(skill.calls().map(String::from));
            found.push(skill);
        }
    }
    found
}

fn signature_of(task: &Task) -> Skill {
    let parameter = |name: &str| {
        (name.to_owned(), Parameter { optional: task.is_optional(name), file: false, secret: task.secret(name, None) })
    };
    Skill {
        name: task.name.clone(),
        description: task.goal.clone(),
        inputs: task.input_names().map(parameter).collect(),
        shape: task.output.clone().unwrap_or_default(),
        ..Skill::default()
    }
}
