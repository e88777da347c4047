//! Skill-Based Protocol files, converted to our own steps for the inputs of one run.

use autobrowse_core::{
    FORMAT_VERSION,
    command::{Command, State, Wait},
    inputs::{Inputs, substitute},
    skill::{Action, Aim, Binding, Listing, Parameter, Skill, Step},
    target::Target,
};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

const SPLIT_MARK: &str = "<<<rt-space>>>";
const URL_INPUT: &str = "url_override";

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is neither a skill.json nor a Skill-Based Protocol file: {0}")]
    Format(#[from] serde_json::Error),
    #[error("{problem}. Choose one with --function: {names}")]
    Function { problem: String, names: String },
    #[error("the step `{action}` needs the input `{name}`. Give it as --input {name}=VALUE")]
    Input { action: &'static str, name: String },
    #[error("`{0}` is not an index. Give a whole number, counted from 0")]
    Index(String),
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

    /// The skill's name and inputs, without steps.
    pub fn signature(&self) -> Skill {
        let picks = self.steps.iter().any(|step| matches!(step, Foreign::ClickElementByIndex { .. }));
        let declared =
            self.input.iter().map(|(name, kind)| (name.as_str(), kind.ends_with('?') || (name == "index" && !picks)));
        let overrides = [URL_INPUT, "index", "number"]
            .into_iter()
            .filter(|name| (picks || *name == URL_INPUT) && !self.input.contains_key(*name));
        let parameter =
            |(name, optional): (&str, bool)| (name.to_owned(), Parameter { optional, ..Parameter::default() });
        Skill {
            version: FORMAT_VERSION,
            name: self.name.clone(),
            description: self.description.clone(),
            inputs: declared.chain(overrides.map(|name| (name, true))).map(parameter).collect(),
            ..Skill::default()
        }
    }

    /// The steps for these inputs. Values are put in here, so the result takes no inputs of its own.
    pub fn for_inputs(&self, inputs: &Inputs) -> Result<Skill, ImportError> {
        let mut converter = Converter { inputs, steps: Vec::new(), output: IndexMap::new() };
        if !matches!(self.steps.first(), Some(Foreign::NavigateToUrl { .. })) {
            let start = converter.given(URL_INPUT).map(String::from).or(self.domain.clone());
            converter.open(&start.ok_or(ImportError::Input { action: "navigate_to_url", name: URL_INPUT.into() })?);
        }
        self.steps.iter().try_for_each(|step| converter.convert(step))?;
        Ok(Skill {
            steps: converter.steps,
            output: Binding::Fields(converter.output),
            inputs: IndexMap::new(),
            ..self.signature()
        })
    }
}

struct Converter<'a> {
    inputs: &'a Inputs,
    steps: Vec<Step>,
    output: IndexMap<String, Binding>,
}

impl Converter<'_> {
    fn given(&self, name: &str) -> Option<&str> {
        self.inputs.get(name).filter(|value| !value.is_empty())
    }

    /// Fills `{{name}}` and `{{name=='x' ? 'a' : 'b'}}`, passing each value through `escape`.
    fn fill(&self, template: &str, escape: impl Fn(&str) -> String) -> String {
        substitute(template, |expression| {
            let unquote = |text: &str| text.trim().trim_matches(['\'', '"']).to_owned();
            let choice = expression.split_once("==").and_then(|(name, rest)| {
                let (wanted, branches) = rest.split_once('?')?;
                let (yes, no) = branches.split_once(':')?;
                Some(unquote(if self.inputs.get(name) == Some(&unquote(wanted.trim_start_matches('='))) {
                    yes
                } else {
                    no
                }))
            });
            Some(escape(&choice.unwrap_or_else(|| self.inputs.get(expression).unwrap_or_default().into())))
        })
    }

    fn text(&self, template: &str) -> String {
        self.fill(template, str::to_owned)
    }

    /// Values cannot end the string or name that they stand in.
    fn css(&self, template: &str) -> Target {
        let escape = |value: &str| {
            value
                .chars()
                .map(|c| if c.is_alphanumeric() { c.to_string() } else { format!("\\{:06x} ", u32::from(c)) })
                .collect()
        };
        Target::Css(self.fill(template, escape))
    }

    fn open(&mut self, url: &str) {
        self.command(&Command::Open(url.into()));
    }

    fn command(&mut self, command: &Command) {
        self.steps.push(Action::Command { command: command.to_string() }.into());
    }

    fn on(&mut self, target: &Target, nth: usize, action: Action) {
        self.steps.push(Step {
            target: Some(Aim { locators: vec![target.to_string()], nth: Some(nth), ..Aim::default() }),
            ..action.into()
        });
    }

    fn extract(&mut self, rows: &Target, fields: IndexMap<String, String>, key: &str, binding: fn(String) -> Binding) {
        self.steps.push(
            Action::Extract(Listing { into: key.into(), rows: rows.to_string(), fields, ..Listing::default() }).into(),
        );
        self.output.insert(key.into(), binding(key.into()));
    }

    fn convert(&mut self, step: &Foreign) -> Result<(), ImportError> {
        match step {
            Foreign::NavigateToUrl { url } => {
                let encode = |value: &str| {
                    if url.starts_with("{{") {
                        value.into()
                    } else {
                        url::form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
                    }
                };
                let address = self.given(URL_INPUT).map_or_else(|| self.fill(url, encode), String::from);
                if address.is_empty() {
                    return Err(ImportError::Input {
                        action: "navigate_to_url",
                        name: url.trim_matches(['{', '}']).into(),
                    });
                }
                self.open(&address);
            }
            Foreign::NavigateBack => self.command(&Command::Back),
            Foreign::PressEnter => self.command(&Command::Press("Enter".into())),
            Foreign::WaitForSelector { selector } => self.command(&Command::Wait {
                until: Wait::Selector(self.css(selector), State::Attached),
                timeout_ms: None,
            }),
            Foreign::Click { selector } => self.on(&self.css(selector), 0, Action::Click),
            Foreign::DoubleClick { selector } => self.on(&self.css(selector), 0, Action::DoubleClick),
            Foreign::ClickElementByIndex { selector, index } => {
                let written =
                    if index.is_null() { "0".into() } else { self.text(&autobrowse_core::answer::plain(index)) };
                let index = self.given("index").or(self.given("number")).unwrap_or(&written);
                self.on(
                    &self.css(selector),
                    index.trim().parse().map_err(|_| ImportError::Index(index.into()))?,
                    Action::Click,
                );
            }
            Foreign::ClickText { text } => self.on(&Target::Text(self.text(text)), 0, Action::Click),
            Foreign::Type { selector, input_key, text, replace, split } => {
                let from_input = input_key.as_ref().map(|name| {
                    self.inputs
                        .get(name)
                        .map(String::from)
                        .ok_or_else(|| ImportError::Input { action: "type", name: name.clone() })
                });
                let whole = from_input.transpose()?.unwrap_or_else(|| self.text(text.as_deref().unwrap_or_default()));
                let (before, after) = whole.split_once(SPLIT_MARK).unwrap_or((&whole, ""));
                let text = match split.as_deref() {
                    Some("before") => before.trim(),
                    Some(_) => after.trim(),
                    None => &whole,
                };
                let field = self.css(selector);
                if *replace {
                    self.on(&field, 0, Action::Fill { text: String::new(), enter: false });
                } else {
                    self.on(&field, 0, Action::Click);
                    self.command(&Command::Press("Control+End".into()));
                }
                self.command(&Command::Type(text.into()));
            }
            // Four of its quarter screens are about one of ours.
            Foreign::ScrollDown { times } => {
                self.steps.push(Action::Scroll { down: true, times: times.unwrap_or(8).div_ceil(4) }.into())
            }
            Foreign::Conditional { r#if, then }
                if !["", "false"].contains(&self.text(r#if).trim().to_lowercase().as_str()) =>
            {
                then.iter().try_for_each(|step| self.convert(step))?;
            }
            Foreign::Conditional { .. } => {}
            Foreign::ExtractList { selector, schema, output_key } => {
                self.extract(&self.css(selector), schema.clone(), output_key, Binding::Numbered)
            }
            Foreign::ExtractFields { selector, output_key } => {
                let fields = top_level_parts(selector)
                    .into_iter()
                    .enumerate()
                    .map(|(index, rule)| (format!("field_{index}"), rule.to_owned()));
                self.extract(&Target::Css("html".into()), fields.collect(), output_key, Binding::Joined);
            }
        }
        Ok(())
    }
}

/// Splits at the commas that are outside brackets, as in `:is(a, b), c`.
fn top_level_parts(list: &str) -> Vec<&str> {
    let mut depth = 0_i32;
    let is_separator = |c: char| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        c == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).collect()
}
