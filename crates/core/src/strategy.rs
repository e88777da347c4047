//! Edits to a strategy, and the rules that keep it general.

use serde::{Deserialize, Serialize};

use crate::{
    inputs::Inputs,
    secret::Secrets,
    text::{REF, SHORTEST_TELLING_VALUE, clip, mentions},
};

pub const MAX_EDITS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub hypothesis: String,
    #[serde(default)]
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// Text that stands once in the strategy, or empty to append.
    #[serde(default)]
    pub old: String,
    pub new: String,
}

/// What an edit must not write into a strategy.
pub struct Forbidden<'a> {
    pub inputs: &'a Inputs,
    pub secrets: &'a Secrets,
    /// Values of answers that the task's own text does not have.
    pub answers: &'a [String],
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("there are {0} edits; send at most {MAX_EDITS}, for one hypothesis")]
    TooMany(usize),
    #[error("the hypothesis is empty; say in one sentence what went wrong")]
    NoHypothesis,
    #[error("`{old}` stands {times} times in the strategy; `old` must stand exactly once, or be empty to append")]
    NotOnce { old: String, times: usize },
    #[error("`{0}` is a ref, and refs differ on every run; name the control as ROLE=NAME instead")]
    Ref(String),
    #[error("an edit holds a secret; write `fill-secret TARGET NAME` instead")]
    Secret,
    #[error("`{value}` is the value of an input; write {{{{{name}}}}} instead")]
    Input { name: String, value: String },
    #[error("an edit holds a value from an answer; say where the page shows it instead")]
    Answer,
}

impl Revision {
    /// The strategy after the edits.
    pub fn apply(&self, strategy: &str, forbidden: &Forbidden) -> Result<String, Rejection> {
        if self.edits.len() > MAX_EDITS {
            return Err(Rejection::TooMany(self.edits.len()));
        }
        if self.hypothesis.trim().is_empty() {
            return Err(Rejection::NoHypothesis);
        }
        let mut text = strategy.to_owned();
        for edit in &self.edits {
            edit.check(forbidden)?;
            text = match text.matches(&edit.old).count() {
                _ if edit.old.is_empty() => format!("{}\n\n{}\n", text.trim_end(), edit.new.trim()).trim_start().into(),
                1 => text.replacen(&edit.old, &edit.new, 1),
                times => return Err(Rejection::NotOnce { old: clip(&edit.old, 60).into(), times }),
            };
        }
        Ok(text)
    }
}

impl Edit {
    fn check(&self, forbidden: &Forbidden) -> Result<(), Rejection> {
        if let Some(found) = REF.find(&self.new) {
            return Err(Rejection::Ref(found.as_str().trim().into()));
        }
        if forbidden.secrets.redact(&self.new) != self.new {
            return Err(Rejection::Secret);
        }
        let outside_placeholders = crate::inputs::substitute(&self.new, |_| Some(" ".into()));
        let adds = |value: &str| {
            value.chars().count() >= SHORTEST_TELLING_VALUE
                && mentions(&outside_placeholders, value)
                && !mentions(&self.old, value)
        };
        if let Some((name, value)) = forbidden.inputs.iter().find(|(_, value)| adds(value)) {
            return Err(Rejection::Input { name: name.into(), value: value.into() });
        }
        if forbidden.answers.iter().any(|value| adds(value)) { Err(Rejection::Answer) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::Secret;

    fn apply(strategy: &str, old: &str, new: &str) -> Result<String, Rejection> {
        let secrets = Secrets::new(vec![Secret { name: "pw".into(), value: "hunter2".into(), domains: vec![] }]);
        let forbidden = Forbidden {
            inputs: &Inputs::from_iter([("street", "5 Oak Lane"), ("count", "1")]),
            secrets: &secrets,
            answers: &["R-123".into()],
        };
        Revision { hypothesis: "h".into(), edits: vec![Edit { old: old.into(), new: new.into() }] }
            .apply(strategy, &forbidden)
    }

    #[test]
    fn edits_replace_or_append() {
        assert_eq!(apply("", "", "1. Fill {{street}}").unwrap(), "1. Fill {{street}}\n");
        assert_eq!(apply("a b\n", "b", "c").unwrap(), "a c\n");
        assert!(matches!(apply("b b", "b", "c"), Err(Rejection::NotOnce { times: 2, .. })));
    }

    #[test]
    fn particulars_are_sent_back() {
        assert_eq!(apply("", "", "click @e4"), Err(Rejection::Ref("@e4".into())));
        assert_eq!(apply("", "", "type hunter2"), Err(Rejection::Secret));
        assert!(matches!(apply("", "", "type 5 oak lane"), Err(Rejection::Input { .. })));
        assert_eq!(apply("", "", "answer R-123"), Err(Rejection::Answer));
    }
}
