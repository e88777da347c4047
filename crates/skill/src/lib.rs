//! Runs a skill's program. It knows no browser and no model.
//!
//! A program is a JavaScript module whose default export gets the API of `skill.d.ts`. [`run`] evaluates it in
//! QuickJS on a thread of its own, and hands each [`Call`](autobrowse_core::api::Call) to a [`Backend`]. The program
//! can reach nothing else. [`compute`] evaluates one expression in the same sandbox, with no page, and [`Source`]
//! answers questions about a program's text.
//!
//! ```
//! use autobrowse_core::{inputs::Moment, values::Values};
//! use autobrowse_skill::{Setup, compute};
//!
//! let moment = Moment { today: "2027-01-02".parse().unwrap(), unique: String::new() };
//! let setup = Setup::new(Values { inputs: Default::default(), moment, playground: None }, None);
//! let rows = [("x1".to_owned(), serde_json::json!(["$0.10", "$0.20"]))];
//! assert_eq!(compute("sum(x1.map(number))", &setup, rows).unwrap(), 0.3);
//! ```

mod helpers;
mod sandbox;
mod source;

use std::sync::mpsc;

use autobrowse_core::{api::Call, values::Values};
use futures::{StreamExt, channel::mpsc::unbounded};
use sandbox::{Code, Reply};
pub use sandbox::{count_matches, syntax_error};
use serde_json::Value;
pub use source::{Literal, Source};
use url::Url;

/// The API, for editors and for whoever writes a program.
pub const TYPES: &str = include_str!("../skill.d.ts");
/// The API's own code, which an exported script shares.
pub const API: &str = include_str!("../js/api.js");
/// The longest program that is run.
pub const MAX_SOURCE_BYTES: usize = 256 << 10;

/// What a program starts from.
#[derive(Clone, Debug)]
pub struct Setup {
    pub values: Values,
    /// What `url()` resolves against.
    pub base: Option<Url>,
    /// By which numbers are read, until a call says what the page's is.
    pub language: String,
}

impl Setup {
    /// `address` is the task's URL, as a template.
    pub fn new(values: Values, address: Option<&str>) -> Self {
        let base = address.and_then(|address| autobrowse_core::policy::web_url(&values.fill_url(address)));
        Self { values, base, language: String::new() }
    }

    pub fn in_language(self, language: &str) -> Self {
        Self { language: language.into(), ..self }
    }
}

/// Carries out a program's calls.
pub trait Backend {
    /// `lines` are the program's lines that led to the call, the innermost first.
    fn call(&mut self, call: &Call, lines: &[u32]) -> impl Future<Output = Result<Value, CallError>> + Send;

    /// The language of the open page, by which numbers and dates are read.
    fn language(&self) -> String;
}

#[derive(Clone, Debug, PartialEq)]
pub enum CallError {
    /// It is thrown in the program, which may catch it.
    Failed(String),
    /// It ends the run. No code of the program runs after it.
    Fatal(String),
}

impl CallError {
    pub fn reason(&self) -> &str {
        match self {
            Self::Failed(reason) | Self::Fatal(reason) => reason,
        }
    }
}

/// Why a program gave no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Failure {
    pub line: Option<u32>,
    pub message: String,
    /// The program itself ended the run, with `fail`.
    pub is_declined: bool,
}

impl Failure {
    fn new(line: Option<u32>, message: impl Into<String>) -> Self {
        Self { line, message: message.into(), is_declined: false }
    }
}

/// Runs a program to its end. Dropping the future stops it at its next call.
pub async fn run(source: &str, setup: Setup, backend: &mut impl Backend) -> Result<Value, Failure> {
    enum Message {
        Call(Box<Call>, Vec<u32>),
        Ended(Result<Value, Failure>),
    }
    let (sender, mut messages) = unbounded();
    let (replier, replies) = mpsc::channel();
    let (code, ended) = (Code::Program(source.into()), sender.clone());
    let ask = move |call, lines| {
        sender.unbounded_send(Message::Call(Box::new(call), lines)).ok();
        replies.recv().unwrap_or_else(|_| Reply::fatal("it was stopped"))
    };
    let started =
        sandbox::spawn(move || drop(ended.unbounded_send(Message::Ended(sandbox::evaluate(&code, setup, ask)))));
    started.map_err(|error| Failure::new(None, format!("the sandbox could not start: {error}")))?;
    while let Some(message) = messages.next().await {
        match message {
            Message::Call(call, lines) => {
                let result = backend.call(&call, &lines).await;
                replier.send(Reply { result, language: backend.language() }).ok();
            }
            Message::Ended(answer) => return answer,
        }
    }
    Err(Failure::new(None, "the sandbox crashed"))
}

/// Evaluates an expression over `inputs`, the helpers of the API, and the named values.
pub fn compute(
    expression: &str,
    setup: &Setup,
    named: impl IntoIterator<Item = (String, Value)>,
) -> Result<Value, Failure> {
    let code = Code::Expression(expression.into(), named.into_iter().collect());
    let setup = setup.clone();
    sandbox::wait_for(move || sandbox::evaluate(&code, setup, |_, _| Reply::fatal("there is no page here")))?
}

#[cfg(test)]
mod tests;
