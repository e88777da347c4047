//! Skill-Based Protocol files, as programs.

mod program;
#[cfg(test)]
mod tests;

use autobrowse_core::{
    FORMAT_VERSION,
    policy::web_url,
    skill::{Parameter, Skill, program_hash},
};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

const URL_INPUT: &str = "url_override";

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is neither a skill.json nor a Skill-Based Protocol file: {0}")]
    Format(#[from] serde_json::Error),
    #[error("{problem}. Choose one with --function: {names}")]
    Function { problem: String, names: String },
}

#[derive(Deserialize)]
struct Site {
    #[serde(default)]
    domain: Value,
    skills: Vec<Imported>,
}

/// One skill of such a file.
#[derive(Clone, Debug, Deserialize)]
pub struct Imported {
    pub name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    input: IndexMap<String, String>,
    #[serde(default)]
    steps: Vec<Foreign>,
    #[serde(skip)]
    domain: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Foreign {
    NavigateToUrl {
        url: String,
    },
    NavigateBack,
    PressEnter,
    WaitForSelector {
        selector: String,
    },
    Click {
        selector: String,
    },
    DoubleClick {
        selector: String,
    },
    ClickElementByIndex {
        selector: String,
        #[serde(default)]
        index: Value,
    },
    ClickText {
        text: String,
    },
    Type {
        selector: String,
        input_key: Option<String>,
        text: Option<String>,
        #[serde(default)]
        replace: bool,
        split: Option<String>,
    },
    ScrollDown {
        times: Option<u32>,
    },
    Conditional {
        r#if: String,
        then: Vec<Foreign>,
    },
    ExtractList {
        selector: String,
        #[serde(default)]
        schema: IndexMap<String, String>,
        output_key: String,
    },
    ExtractFields {
        selector: String,
        output_key: String,
    },
}

impl Imported {
    /// Every skill of a file in any of its three shapes.
    pub fn all(text: &str) -> Result<Vec<Self>, ImportError> {
        let mut file: Value = serde_json::from_str(text)?;
        let sites: Vec<Site> = match (file.get_mut("websites").map(Value::take), file.get("skills")) {
            (Some(sites), _) => serde_json::from_value(sites)?,
            (None, Some(_)) => vec![serde_json::from_value(file)?],
            (None, None) => vec![Site { domain: Value::Null, skills: vec![serde_json::from_value(file)?] }],
        };
        let placed = |site: Site| {
            let domain = site.domain.as_str().or(site.domain[0].as_str()).map(String::from);
            site.skills.into_iter().map(move |skill| Self { domain: domain.clone(), ..skill })
        };
        Ok(sites.into_iter().flat_map(placed).collect())
    }

    /// The named skill, or the only one.
    pub fn choose(text: &str, function: Option<&str>) -> Result<Self, ImportError> {
        let mut all = Self::all(text)?;
        let names = all.iter().map(|skill| skill.name.as_str()).collect::<Vec<_>>().join(", ");
        all.retain(|skill| function.is_none_or(|name| skill.name == name));
        let problem = match (all.len(), function) {
            (1, _) => return Ok(all.remove(0)),
            (0, Some(name)) => format!("it has no skill named {name}"),
            (count, _) => format!("it has {count} such skills"),
        };
        Err(ImportError::Function { problem, names })
    }

    /// The skill as a program. Nothing is known of its domains, its writes or its answer's types.
    pub fn skill(&self) -> Skill {
        let inputs = self.parameters();
        let source = program::write(self, &inputs);
        Skill {
            version: FORMAT_VERSION,
            name: self.name.clone(),
            description: self.description.clone(),
            url: self.address(),
            inputs,
            program_hash: program_hash(&source),
            source,
            ..Skill::default()
        }
    }

    /// The declared inputs, and those that override an address or an index.
    fn parameters(&self) -> IndexMap<String, Parameter> {
        let picks = self.steps.iter().any(|step| matches!(step, Foreign::ClickElementByIndex { .. }));
        let declared =
            self.input.iter().map(|(name, kind)| (name.as_str(), kind.ends_with('?') || (name == "index" && !picks)));
        let overrides = [URL_INPUT, "index", "number"]
            .into_iter()
            .filter(|name| (picks || *name == URL_INPUT) && !self.input.contains_key(*name));
        let parameter =
            |(name, optional): (&str, bool)| (name.to_owned(), Parameter { optional, ..Parameter::default() });
        declared.chain(overrides.map(|name| (name, true))).map(parameter).collect()
    }

    /// The fixed address that it begins at, or else its site's.
    fn address(&self) -> Option<String> {
        let first = match self.steps.first() {
            Some(Foreign::NavigateToUrl { url }) if !url.contains("{{") => Some(url),
            _ => self.domain.as_ref(),
        };
        web_url(first?).map(String::from)
    }
}
