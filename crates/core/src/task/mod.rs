//! A task, as its author wrote it in task.md.

mod body;
mod example;
mod front_matter;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::{
    inputs::{self, Inputs, Moment},
    policy::{Harmless, HostPattern, WriteMode, web_url},
    secret::{Secret, Secrets, is_secret_name, variable_for},
    skill::SecretParameter,
    table::{Table, TableError},
};
use front_matter::{Cases, FrontMatter};

/// The largest task.md that is read.
pub const MAX_TASK_BYTES: usize = 256 << 10;

/// The address of the practice site, in tasks and skills.
pub const PLAYGROUND: &str = "{{playground}}";

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub name: String,
    pub title: String,
    pub goal: String,
    /// What the agent is given: the Markdown without front matter and without the list of inputs.
    pub brief: String,
    /// The brief without the Output example, whose values are made up.
    pub own_text: String,
    pub url: Option<String>,
    /// An example of the answer.
    pub output: Option<Value>,
    /// Never empty: the Inputs section is the first.
    pub cases: Vec<Case>,
    pub checks: Vec<Check>,
    pub setup: Option<String>,
    pub writes: Option<WriteMode>,
    pub harmless: Vec<Harmless>,
    pub allowed_domains: Option<Vec<HostPattern>>,
    pub blocked_domains: Vec<HostPattern>,
    pub secrets: IndexMap<String, SecretSource>,
    pub profile: Option<String>,
    pub max_turns: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    pub inputs: Inputs,
    /// Fields that the answer must have.
    pub expect: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Url(String),
    Text(String),
    Js(String),
    Command(String),
}

impl Check {
    pub fn is_on_page(&self) -> bool {
        !matches!(self, Self::Command(_))
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Url(part) => write!(f, "url: {part}"),
            Self::Text(text) => write!(f, "text: {text}"),
            Self::Js(source) => write!(f, "js: {source}"),
            Self::Command(line) => write!(f, "command: {line}"),
        }
    }
}

/// Where a declared secret comes from, and where it may go.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretSource {
    pub env: String,
    /// Empty for the task's own site.
    #[serde(default)]
    pub domains: Vec<HostPattern>,
}

#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("it is larger than {} KiB. Shorten it, or put its cases in a CSV file", MAX_TASK_BYTES >> 10)]
    TooLarge,
    #[error("it does not say what to do. Write a title and a goal, or start from `autobrowse new`")]
    Empty,
    #[error("the front matter that begins on line 1 is never closed. End it with a line of `---`")]
    OpenFrontMatter,
    #[error("{0}. Correct the front matter; docs/tasks.md lists its keys")]
    FrontMatter(String),
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: String },
    #[error("`{0}` under URL is not an http or https address. Write it like https://example.com/page")]
    Url(String),
    #[error(
        "`{{{{{0}}}}}` under URL is a secret, and a secret never goes into an address, where traces and skills would \
         keep it. Take it out, and have it entered in the site's sign-in form; HTTP authentication is not supported"
    )]
    SecretInUrl(String),
    #[error("case {case} gives `{name}`, which is not under Inputs. Add it there, or correct its name")]
    UnknownInput { case: usize, name: String },
    #[error("`{{{{{0}}}}}` is not an input. Add it under Inputs, or correct its name")]
    UnknownPlaceholder(String),
    #[error(
        "`{{{{{0}}}}}` is not filled in inside a script or a command, where a value could run as code. Write \
         inputs.{0} in a `js` check; a command gets the inputs as JSON on its standard input"
    )]
    PlaceholderInCode(String),
    #[error("the cases file {file}: {source}")]
    CasesFile { file: String, source: TableError },
    #[error(transparent)]
    Date(#[from] inputs::BadDate),
}

impl Task {
    /// Reads task.md. `read_file` gives a file of the task's folder, for cases that are kept in one.
    pub fn parse(
        name: &str,
        source: &str,
        read_file: impl FnOnce(&str) -> std::io::Result<Vec<u8>>,
    ) -> Result<Self, TaskError> {
        if source.len() > MAX_TASK_BYTES {
            return Err(TaskError::TooLarge);
        }
        let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let (front, markdown) = FrontMatter::split(&source)?;
        let body = body::read(&markdown)?;
        let others = match front.cases {
            Cases::Listed(cases) => cases,
            Cases::File(file) => {
                let cases = read_file(&file).map_err(TableError::from).and_then(|bytes| read_cases(&bytes, &body));
                cases.map_err(|source| TaskError::CasesFile { file, source })?
            }
        };
        let task = Self {
            name: name.into(),
            title: if body.title.is_empty() { name.into() } else { body.title },
            goal: body.goal,
            brief: body.brief,
            own_text: body.own_text,
            url: body.url,
            output: body.output,
            cases: lay_over(body.inputs, others)?,
            checks: front.checks,
            setup: front.setup,
            writes: front.writes,
            harmless: front.harmless,
            allowed_domains: front.allowed_domains,
            blocked_domains: front.blocked_domains,
            secrets: front.secrets.into_iter().map(|(name, source)| (inputs::identifier(&name), source)).collect(),
            profile: front.profile,
            max_turns: front.max_turns,
        };
        task.validate()?;
        Ok(task)
    }

    /// Whether the named input is kept from the model.
    pub fn is_secret(&self, name: &str) -> bool {
        is_secret_name(name) || self.declared_secret(name).is_some()
    }

    fn declared_secret(&self, name: &str) -> Option<&SecretSource> {
        self.secrets.iter().find(|(secret, _)| inputs::key(secret) == inputs::key(name)).map(|(_, source)| source)
    }

    /// The names of the inputs, then those of the secrets that are only declared.
    pub fn input_names(&self) -> impl Iterator<Item = &str> {
        let listed = &self.cases[0].inputs;
        let declared = self.secrets.keys().map(String::as_str).filter(|name| listed.get(name).is_none());
        listed.names().into_iter().chain(declared)
    }

    /// Whether some case leaves the input empty, or its name says so, as in `Note (optional)`.
    pub fn is_optional(&self, name: &str) -> bool {
        name.ends_with("_optional") || self.cases.iter().any(|case| case.inputs.get(name) == Some(""))
    }

    /// The value of an input that several cases all have alike.
    pub fn standing_value(&self, name: &str) -> Option<&str> {
        let value = self.cases[0].inputs.get(name).filter(|_| self.cases.len() > 1 && !self.is_secret(name))?;
        self.cases.iter().all(|case| case.inputs.get(name) == Some(value)).then_some(value)
    }

    /// Where the named input comes from and may go, if it is a secret. `site` serves where it names no domains.
    pub fn secret(&self, name: &str, site: Option<&Url>) -> Option<SecretParameter> {
        let declared = self.declared_secret(name);
        let domains = declared.map(|source| source.domains.clone()).filter(|domains| !domains.is_empty());
        // The practice site has another port each time.
        let own_site =
            |url| if self.uses_playground() { HostPattern::site(url).on_any_port() } else { HostPattern::site(url) };
        self.is_secret(name).then(|| SecretParameter {
            env: declared.map_or_else(|| variable_for(name), |source| source.env.clone()),
            domains: domains.unwrap_or_else(|| site.map(own_site).into_iter().collect()),
        })
    }

    /// The secrets whose values stand in the task's own files.
    pub fn written_secrets(&self) -> Secrets {
        let written = self.cases.iter().flat_map(|case| case.inputs.iter()).filter(|(name, _)| self.is_secret(name));
        let mut all: Vec<_> = written
            .map(|(name, value)| Secret { name: name.into(), value: value.into(), domains: Vec::new() })
            .collect();
        all.dedup_by(|a, b| a.value == b.value);
        Secrets::new(all)
    }

    /// Identifies what it asks for. A run shows how that is done, whatever cases and checks the task has since.
    pub fn digest(&self) -> String {
        crate::text::digest([self.brief.as_str(), self.url.as_deref().unwrap_or_default()])
    }

    pub fn uses_playground(&self) -> bool {
        self.brief.contains(PLAYGROUND)
    }

    fn validate(&self) -> Result<(), TaskError> {
        let moment = Moment { today: chrono::NaiveDate::default(), unique: String::new() };
        moment.expand(&self.brief)?;
        for case in &self.cases {
            moment.expand_all(&case.inputs)?;
        }
        let first = &self.cases[0].inputs;
        let scripts = self.checks.iter().filter_map(|check| match check {
            Check::Js(code) | Check::Command(code) => Some(code),
            Check::Url(_) | Check::Text(_) => None,
        });
        let mut in_code = scripts.chain(&self.setup).flat_map(|code| inputs::placeholders(code));
        // `{{.Name}}` and the like belong to other programs' templates.
        if let Some(name) = in_code.find(|name| name.starts_with(char::is_alphanumeric) && first.get(name).is_some()) {
            return Err(TaskError::PlaceholderInCode(inputs::identifier(name)));
        }
        let Some(url) = &self.url else { return Ok(()) };
        if let Some(name) =
            inputs::placeholders(url).find(|name| first.get(name).is_none() && !inputs::is_built_in(name))
        {
            return Err(TaskError::UnknownPlaceholder(name.into()));
        }
        let password =
            url.split("//").nth(1).and_then(|rest| rest.split('/').next()?.rsplit_once('@')?.0.split_once(':'));
        let in_password = password.into_iter().flat_map(|(_, password)| inputs::placeholders(password));
        if let Some(name) = inputs::placeholders(url).filter(|name| self.is_secret(name)).chain(in_password).next() {
            return Err(TaskError::SecretInUrl(name.into()));
        }
        let example = moment.expand(&first.fill(url))?.replace(PLAYGROUND, "http://localhost");
        web_url(&example).map(drop).ok_or_else(|| TaskError::Url(url.clone()))
    }
}

/// The first case, then each other one laid over it. One that changes no input adds its `expect` to the first.
fn lay_over(first: Inputs, others: Vec<Case>) -> Result<Vec<Case>, TaskError> {
    let first = match others.first() {
        Some(case) if first.is_empty() => case.inputs.clone(),
        _ => first,
    };
    let mut cases = vec![Case { inputs: first.clone(), expect: Map::new() }];
    for (index, case) in others.into_iter().enumerate() {
        if let Some(name) = case.inputs.names().into_iter().find(|name| first.get(name).is_none()) {
            return Err(TaskError::UnknownInput { case: index + 1, name: name.into() });
        }
        match first.overlaid(&case.inputs) {
            inputs if inputs == first => cases[0].expect.extend(case.expect),
            inputs => cases.push(Case { inputs, expect: case.expect }),
        }
    }
    Ok(cases)
}

/// A column is an expected field if it is named `expect.FIELD`, or like an Output field that is no input.
fn read_cases(bytes: &[u8], body: &body::Body) -> Result<Vec<Case>, TableError> {
    let fields: Vec<&str> =
        body.output.iter().filter_map(Value::as_object).flat_map(Map::keys).map(String::as_str).collect();
    let first_line = String::from_utf8_lossy(bytes.split(|&byte| byte == b'\n').next().unwrap_or_default());
    let known = if body.inputs.is_empty() { first_line.split([',', ';', '\t']).collect() } else { body.inputs.names() };
    let table = Table::open(bytes, &known)?;
    let expected_field = |column: &String| {
        let column_key = inputs::key(column);
        let named =
            |wanted: &str| fields.iter().find(|field| inputs::key(field) == wanted).map(|field| field.to_string());
        let marked = column_key.strip_prefix("expected").or_else(|| column_key.strip_prefix("expect"));
        let explicit = column.strip_prefix("expect.").map(String::from);
        body.inputs.get(column).is_none().then(|| named(marked.unwrap_or(&column_key)).or(explicit))?
    };
    let columns: Vec<_> = table.header.iter().map(|column| (column.clone(), expected_field(column))).collect();
    let case = |row: Vec<String>| {
        let mut case = Case::default();
        for ((column, field), cell) in columns.iter().zip(row) {
            match field {
                Some(field) if !cell.is_empty() => drop(case.expect.insert(field.clone(), cell.into())),
                None if !column.is_empty() => case.inputs.set(column, cell),
                _ => {}
            }
        }
        case
    };
    table.map(|row| row.map(case)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_holds_however_its_input_is_spelled() {
        let source =
            "---\nsecrets:\n  apikey: { env: KEY, domains: [login.example] }\n---\nGo.\n## Inputs\n- API key: x";
        let task = Task::parse("job", source, |_| Ok(Vec::new())).unwrap();
        let secrets: Vec<_> =
            task.input_names().map(|name| task.secret(name, web_url("shop.example").as_ref())).collect();
        assert_eq!(
            secrets,
            [Some(SecretParameter { env: "KEY".into(), domains: vec!["login.example".parse().unwrap()] })]
        );
    }
}
