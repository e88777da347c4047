//! `skills/<name>/`: SKILL.md, skill.json and the certificate.

use std::path::PathBuf;

use autobrowse_core::{certificate::Certificate, skill::Skill};

use crate::{At, Result, Workspace, checked_name, read_json, read_text, write_atomically, write_json};

#[derive(Clone, Debug)]
pub struct SkillFolder {
    pub name: String,
    pub dir: PathBuf,
}

impl Workspace {
    pub fn skill(&self, name: &str) -> Result<SkillFolder> {
        let name = autobrowse_core::skill::folder_name(checked_name(name)?);
        Ok(SkillFolder { dir: self.root.join("skills").join(&name), name })
    }

    pub fn skills(&self) -> Vec<SkillFolder> {
        self.folders_in("skills").iter().filter_map(|name| self.skill(name).ok()).filter(SkillFolder::exists).collect()
    }
}

impl SkillFolder {
    pub fn json_path(&self) -> PathBuf {
        self.dir.join("skill.json")
    }

    pub fn exists(&self) -> bool {
        self.dir.join("SKILL.md").exists() || self.json_path().exists()
    }

    pub fn compiled(&self) -> Result<Option<Skill>> {
        read_json(&self.json_path())
    }

    pub fn instructions(&self) -> Result<Option<String>> {
        read_text(&self.dir.join("SKILL.md"))
    }

    pub fn certificate(&self) -> Result<Option<Certificate>> {
        read_json(&self.dir.join("certificate.json"))
    }

    pub fn write_instructions(&self, markdown: &str) -> Result<()> {
        write_atomically(&self.dir.join("SKILL.md"), markdown.as_bytes(), false)
    }

    pub fn write_certificate(&self, certificate: &Certificate) -> Result<()> {
        write_json(&self.dir.join("certificate.json"), certificate, false)
    }

    /// Replaces or removes skill.json. The version that was there goes to `history/`.
    pub fn write_compiled(&self, skill: Option<&Skill>) -> Result<()> {
        let path = self.json_path();
        let old = read_text(&path)?;
        if let Some(old) = old.as_ref().filter(|old| autobrowse_core::from_stored::<Skill>(old).ok().as_ref() != skill)
        {
            let name = format!("skill-{}.json", chrono::Utc::now().format("%Y%m%d-%H%M%S%.3f"));
            write_atomically(&self.dir.join("history").join(name), old.as_bytes(), false)?;
        }
        match skill {
            Some(skill) => write_json(&path, skill, false),
            None if old.is_some() => std::fs::remove_file(&path).at(&path),
            None => Ok(()),
        }
    }
}
