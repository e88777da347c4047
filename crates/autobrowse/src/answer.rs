//! What a command has to say, and the one place that prints it.

use std::{io::Write, path::PathBuf, process::ExitCode};

use autobrowse_core::text::printable;
use autobrowse_harness::Fault;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::Error;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// For stdout.
    pub text: String,
    /// For stdout in its place, with `--json`.
    pub json: Value,
    /// For stderr.
    pub aside: String,
    pub image: Option<PathBuf>,
    pub fault: Option<Fault>,
}

impl Answer {
    pub fn new(text: impl Into<String>, json: impl Serialize) -> Self {
        Self { text: text.into(), json: json!(json), ..Self::default() }
    }

    pub fn with_fault(self, fault: Option<Fault>) -> Self {
        Self { fault, ..self }
    }

    pub fn failed_if(self, failed: bool) -> Self {
        self.with_fault(failed.then_some(Fault::Task))
    }

    /// Text from pages and models cannot control the terminal. A closed pipe is no error.
    pub fn print(self, is_json: bool) -> ExitCode {
        let out = if is_json && !self.json.is_null() { self.json.to_string() } else { self.text };
        if !out.is_empty() {
            writeln!(std::io::stdout().lock(), "{}", printable(out.trim_end_matches('\n'))).ok();
        }
        if !self.aside.is_empty() {
            writeln!(std::io::stderr().lock(), "{}", printable(&self.aside)).ok();
        }
        ExitCode::from(match self.fault {
            None => 0,
            Some(Fault::Task) => 1,
            Some(Fault::Input) => 2,
            Some(Fault::Service) => 3,
            Some(Fault::Interrupt) => 130,
        })
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let message = message.trim_start_matches("error: ").trim_end();
        Self {
            json: json!({ "error": message }),
            aside: format!("error: {message}"),
            fault: Some(error.fault()),
            ..Self::default()
        }
    }
}

/// Rows as columns of text. The last column is not padded.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{:width$}  ", autobrowse_core::text::one_line(cell)));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
