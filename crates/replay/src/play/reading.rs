//! Calls that read one value.

use std::path::Path;

use autobrowse_core::{
    api::{Label, Property},
    command::{self, Command},
    target::Target,
    text::{clip, one_line},
};
use autobrowse_skill::CallError;
use serde_json::Value;

use super::{Flow, GRACE, Player, call_error, lists::renamed_header, patience};

/// The largest download that a program may read.
const MAX_FILE_MIB: u64 = 16;

impl Player<'_> {
    pub(super) async fn get(&mut self, property: &Property, target: &Target) -> Flow<Value> {
        self.await_rest().await;
        self.require_no_failed_request()?;
        let Some(target) = self.await_readable(target, property).await? else { return Ok("".into()) };
        let shown = match property {
            Property::Text => command::Property::Text,
            Property::Value => command::Property::Value,
            Property::Checked => command::Property::Checked,
            Property::Options => return self.session.property(&target, "options", "").await.map_err(call_error),
            Property::Enabled => return self.session.property(&target, "enabled", "").await.map_err(call_error),
            Property::Attribute(name) => {
                return self.session.property(&target, "attribute", name).await.map_err(call_error);
            }
        };
        let output =
            self.execute(&Command::Get { property: shown, target: Some(target) }).await.map_err(call_error)?.output;
        Ok(if *property == Property::Checked { (output == "true").into() } else { output.into() })
    }

    /// The target once it can be read; `None` for a text that is empty.
    async fn await_readable(&mut self, target: &Target, property: &Property) -> Flow<Option<Target>> {
        let mut target = target.clone();
        let mut waiting = patience();
        loop {
            if self.session.count_usable(&target).await.map_err(call_error)? > 0 {
                if target.column.is_some() && self.host.is_certifying() {
                    self.call.headers = self.session.headers_of(&target).await;
                }
                return Ok(Some(target));
            }
            if *property == Property::Text && self.session.is_blank(&target).await {
                return Ok(None);
            }
            if *property != Property::Text && self.session.has_match(&target).await {
                return Ok(Some(target));
            }
            if let Some(column) = self.renamed_column(&target).await {
                target.column = Some(column);
                continue;
            }
            self.session.look_closer().await;
            if !waiting.lasts(self.session).await {
                let problem = self.with_what_the_page_says("it is not on the page".into()).await;
                return Err(self.with_remedy(problem));
            }
        }
    }

    async fn renamed_column(&mut self, target: &Target) -> Option<String> {
        let column = target.column.as_ref().filter(|column| self.is_constant(column))?;
        let found = self
            .session
            .headers_of(&Target { row: target.row.clone(), css: Some("tr".into()), ..Target::default() })
            .await;
        let renamed = self.known().find_map(|known| renamed_header(column, &known.headers, &found))?;
        self.note_repair(renamed.clone(), format!("the column \"{column}\" is now \"{renamed}\""));
        Some(renamed)
    }

    pub(super) async fn read(&mut self, label: &Label) -> Flow<String> {
        self.await_rest().await;
        self.require_no_failed_request()?;
        let is_constant = label.outline(&|text| self.is_constant(text)) == *label;
        let was_healed = self.known().any(|known| !known.healed.is_empty());
        let mut waiting = patience();
        loop {
            let may_heal = is_constant && (was_healed || waiting.elapsed() > GRACE);
            let problem = match &self.values_at(label, may_heal).await?[..] {
                [value] => return Ok(value.clone()),
                [] => "no line of the page has these words".to_owned(),
                values => format!("several values stand there: {}", clip(&values.join(", "), 200)),
            };
            if !waiting.lasts(self.session).await {
                return Err(CallError::Failed(self.with_what_the_page_says(problem).await));
            }
        }
    }

    /// The values at a label. If its words have changed, the text of the element that showed the value in certification.
    pub(super) async fn values_at(&mut self, label: &Label, may_heal: bool) -> Flow<Vec<String>> {
        let values = self.session.values_at(label).await.map_err(call_error)?;
        if let ([value], true) = (&values[..], self.host.is_certifying()) {
            self.call.shown_by = self.session.selector_of_text(value).await;
        }
        let shown_by = self.known().find_map(|known| known.shown_by.clone()).filter(|_| may_heal && values.is_empty());
        let Some(css) = shown_by else { return Ok(values) };
        let element = Target::css(&css);
        if self.session.count_visible(&element).await.map_err(call_error)? != 1 {
            return Ok(values);
        }
        self.note_repair(css, format!("the label {label} has changed, so its value is read from {element}"));
        Ok(vec![one_line(&self.session.visible_text(Some(&element)).await.map_err(call_error)?)])
    }

    pub(super) async fn count(&mut self, target: &Target) -> Flow<usize> {
        self.await_rest().await;
        self.require_no_failed_request()?;
        if let found @ 1.. = self.session.count_visible(target).await.map_err(call_error)? {
            return Ok(found);
        }
        self.session.look_closer().await;
        self.session.count_visible(target).await.map_err(call_error)
    }

    pub(super) fn file_text(&self, path: &str) -> Flow<String> {
        let file = self.result.downloads.iter().find(|file| *file == Path::new(path));
        let file = file.ok_or_else(|| CallError::Fatal("this run downloaded no such file".into()))?;
        if file.metadata().is_ok_and(|found| found.len() > MAX_FILE_MIB << 20) {
            return Err(CallError::Failed(format!("it is larger than {MAX_FILE_MIB} MiB")));
        }
        let text = std::fs::read_to_string(file)
            .map_err(|error| CallError::Failed(format!("it cannot be read as text: {error}")))?;
        Ok(self.session.secrets().redact(text.trim_start_matches('\u{feff}')))
    }
}
