//! The rows of a batch's input file, one at a time.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use autobrowse_core::{
    inputs::Inputs,
    table::{Table, TableError},
};
use autobrowse_workspace::At;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::error::{HarnessError, Result};

type Rows = Box<dyn Iterator<Item = Result<Inputs>> + Send>;

/// CSV, TSV or JSON Lines. `known` are the skill's inputs, by which the header is found.
pub(super) fn read(path: &Path, known: &[&str]) -> Result<Rows> {
    let mut file = BufReader::new(File::open(path).at(path)?);
    let start =
        String::from_utf8_lossy(file.fill_buf().at(path)?).trim_start_matches('\u{feff}').trim_start().chars().next();
    let path = path.to_owned();
    if matches!(start, Some('{' | '[')) {
        let row = move |(index, line): (usize, std::io::Result<String>)| {
            let failed = |problem: String| HarnessError::Row { path: path.clone(), line: index + 1, problem };
            let line = line.map_err(|_| failed("it is not UTF-8 text. Save the file as UTF-8".into()))?;
            json_row(line.trim_start_matches('\u{feff}')).map_err(failed)
        };
        return Ok(Box::new(
            file.lines()
                .enumerate()
                .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
                .map(row),
        ));
    }
    let failed = move |source: TableError| HarnessError::Table { path: path.clone(), source };
    let table = Table::open(file, known).map_err(&failed)?;
    let header = table.header.clone();
    let row = move |cells: Vec<String>| {
        header
            .iter()
            .zip(cells)
            .filter(|(name, cell)| !(name.is_empty() && cell.is_empty()))
            .map(|(name, cell)| (if name.is_empty() { "a column without a name" } else { name }, cell))
            .collect()
    };
    Ok(Box::new(table.map(move |cells| cells.map(&row).map_err(&failed))))
}

/// Numbers are taken as they are written, so that `1.10` and long ids stay whole.
fn json_row(line: &str) -> Result<Inputs, String> {
    let fields: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(line)
        .map_err(|error| format!("it is not one JSON object ({error}). Write one object on each line"))?;
    let field = |(name, raw): (String, &RawValue)| match raw.get() {
        "null" => Ok((name, String::new())),
        text if text.starts_with(['{', '[']) => Err(format!("`{name}` is a list or an object. An input is one value")),
        text => Ok((name, serde_json::from_str(text).unwrap_or_else(|_| text.to_owned()))),
    };
    fields.into_iter().map(field).collect()
}

pub(super) fn digest_of(path: &Path) -> Result<String> {
    let mut file = BufReader::new(File::open(path).at(path)?);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = file.fill_buf().at(path)? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(autobrowse_core::text::digest([hasher.finalize()]))
}
