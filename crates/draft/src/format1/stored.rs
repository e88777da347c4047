//! A format 1 `skill.json`. Certificates name it by the hash of what these types write, so their layout is fixed.
//!
//! Texts are templates. `{{name}}` is an input or an earlier read; in a pattern, `{{*}}` is any text within a cell,
//! `{{#}}` any number, and `{{?}}` is the value to read.

use autobrowse_core::{
    policy::{Harmless, HostPattern, RequestPattern},
    skill::Parameter,
    task::Check,
    text::digest,
};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A browser task that replays with no model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Skill {
    /// Of the file format.
    pub version: u32,
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub inputs: IndexMap<String, Parameter>,
    /// The hosts whose pages it may visit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub domains: Option<Vec<HostPattern>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocked_domains: Vec<HostPattern>,
    /// Requests, and targets that cause requests, which are no writes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub harmless: Vec<Harmless>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub profile: Option<String>,
    /// The address that a sign-in leads to. If it opens, the sign-in steps are skipped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signed_in_at: Option<String>,
    /// Training stopped at the write, so what follows it was never seen.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rehearsed: bool,
    pub steps: Vec<Step>,
    /// The final condition: false before the last action, true after it.
    #[serde(default)]
    pub done: Condition,
    /// The task's own checks on the last page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub checks: Vec<Check>,
    /// Where each field of the answer comes from.
    #[serde(default)]
    pub output: Binding,
    /// The answer's keys and types.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shape: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Step {
    #[serde(flatten)]
    pub action: Action,
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Aim>,
    /// Without this, the step always runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Option<When>,
    /// What shows that it worked. Fields are always read back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub then: Condition,
    /// The writes that it sends, such as `POST /orders`. Any other is stopped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: Vec<RequestPattern>,
    /// It is skipped when already signed in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sign_in: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub(super) enum Action {
    Open {
        url: String,
    },
    Click,
    DoubleClick,
    Hover,
    Check {
        checked: bool,
    },
    Fill {
        text: String,
        #[serde(default, skip_serializing_if = "is_default")]
        enter: bool,
    },
    FillSecret {
        name: String,
        #[serde(default, skip_serializing_if = "is_default")]
        enter: bool,
    },
    Type {
        text: String,
    },
    Select {
        options: Vec<String>,
    },
    Upload {
        files: Vec<String>,
    },
    Drag {
        to: Box<Aim>,
    },
    /// Scrolls as far as it can, at most `times`.
    Scroll {
        down: bool,
        times: u32,
    },
    Dialog {
        accept: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        text: Option<String>,
        /// A pattern that the dialog's own text must match.
        asks: String,
    },
    /// A browse command that takes no parameter, such as `press Enter` or `back`.
    Command {
        command: String,
    },
    Extract(Listing),
    /// Reads a value for later steps or for the answer.
    Read {
        into: String,
        #[serde(flatten)]
        place: Place,
    },
    /// Runs another skill in the same session.
    Skill {
        name: String,
        inputs: IndexMap<String, String>,
    },
    /// Ends the skill early, with this answer.
    Finish {
        output: Binding,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Listing {
    pub into: String,
    pub rows: String,
    pub fields: IndexMap<String, String>,
    /// Whether every page is read, or only the first.
    pub all_pages: bool,
    /// The control that leads to the next page. Without it, the page's own pager is looked for.
    #[serde(skip_serializing_if = "is_default")]
    pub next: Option<String>,
    /// A pattern that reads how many rows the site says there are.
    #[serde(skip_serializing_if = "is_default")]
    pub total: Option<String>,
    /// The table's column headers, which must not move.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<String>,
    /// Fields that some row must have.
    #[serde(skip_serializing_if = "is_default")]
    pub required: Vec<String>,
}

/// How a step finds its element.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Aim {
    #[serde(skip_serializing_if = "is_default")]
    pub role: String,
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// A cell of the row that holds it.
    #[serde(skip_serializing_if = "is_default")]
    pub row: Option<String>,
    /// Other ways to find it, best first.
    pub locators: Vec<String>,
    /// Takes this match of the first locator, counted from 0, and never heals.
    #[serde(skip_serializing_if = "is_default")]
    pub nth: Option<usize>,
    /// It is one of several like items, so no other name will do.
    #[serde(skip_serializing_if = "is_default")]
    pub choice: bool,
    /// Its attributes, form and section in training.
    #[serde(skip_serializing_if = "is_default")]
    pub traits: IndexMap<String, String>,
    /// The names of the controls that it is not.
    #[serde(skip_serializing_if = "is_default")]
    pub others: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum When {
    /// The step's own target is on the page.
    TargetShown,
    /// The page shows a line that matches this pattern.
    Text(String),
    /// This input is not empty.
    Given(String),
    /// The input has one of the values in `is`. A value in neither list stops the replay.
    Input { name: String, is: Vec<String>, is_not: Vec<String> },
}

/// All that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Condition {
    /// A path, in which `*` is any segment, and any query values.
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// A pattern that a line of the page matches.
    #[serde(skip_serializing_if = "is_default")]
    pub text: Option<String>,
    /// The step's target has left the page.
    #[serde(skip_serializing_if = "is_default")]
    pub gone: bool,
    /// The next step's target, which was not there before, has appeared.
    #[serde(skip_serializing_if = "is_default")]
    pub next_shown: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub download: bool,
}

/// Where a value stands on a page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Place {
    /// A pattern over the page's lines, with one `{{?}}`.
    #[serde(skip_serializing_if = "is_default")]
    pub pattern: Option<String>,
    /// The element that shows it, for when its label has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub element: Option<String>,
    /// A pattern over that element's text.
    #[serde(skip_serializing_if = "is_default")]
    pub within: Option<String>,
    /// The header line of the table that the pattern reads from, which must not change.
    #[serde(skip_serializing_if = "is_default")]
    pub header: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Binding {
    /// Prose that no page holds, or a field that training never saw.
    #[default]
    Null,
    /// True because the final condition holds.
    Done,
    /// The fixed word or flag of an outcome.
    Outcome(Value),
    /// A template over inputs.
    Input(String),
    /// What an `extract` or `read` step stored under this name.
    Read(String),
    /// The number of rows stored under this name.
    Count(String),
    /// The rows stored under this name, each with its `index`.
    Numbered(String),
    /// The values of the first row stored under this name, joined with ` | `.
    Joined(String),
    DownloadName,
    DownloadPath,
    /// The last page's address.
    Url,
    Fields(IndexMap<String, Binding>),
}

impl Skill {
    /// Identifies the skill's content, whatever its layout in the file.
    pub fn hash(&self) -> String {
        digest([serde_json::to_vec(self).unwrap_or_default()])
    }

    /// The address at which it starts, as a template.
    pub fn start(&self) -> Option<&str> {
        self.steps.iter().find_map(|step| match &step.action {
            Action::Open { url } => Some(url.as_str()),
            _ => None,
        })
    }
}

impl Step {
    /// Whether it does more than read or end the skill.
    pub fn acts(&self) -> bool {
        !matches!(self.action, Action::Read { .. } | Action::Extract(_) | Action::Finish { .. })
    }

    /// What a sign-in sends is no write.
    pub fn is_write(&self) -> bool {
        !self.writes.is_empty() && !self.sign_in
    }
}
