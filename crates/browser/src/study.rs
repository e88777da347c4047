//! What a training run notes for the drafter and the outer model. None of it is gathered in real use.

use autobrowse_core::{
    command::{Command, Extraction, Property},
    evidence::{FoundList, Place},
};
use serde_json::{Value, json};

use crate::session::Session;

/// Longer texts are prose, and are looked for on no page.
const LONGEST_SOUGHT: usize = 200;

impl Session {
    /// Whether commands come from an agent or a teacher, and are kept.
    pub(crate) fn is_studied(&self) -> bool {
        self.options.records && self.options.observes
    }

    /// The places that show one of these spellings of a value.
    pub async fn places_of(&mut self, spellings: &[Value]) -> Vec<Place> {
        self.listed_by("placesOf", json!([spellings])).await.unwrap_or_default()
    }

    /// An `extract` that gives exactly these rows.
    pub async fn list_of(&mut self, rows: &[Value]) -> Option<FoundList> {
        self.found_by("placeOfRows", json!([rows])).await
    }

    /// A text that is about to be entered may have been copied from the page.
    pub(crate) async fn study_before(&mut self, command: &Command) {
        if let Command::Fill { text, .. } | Command::Type(text) = command
            && text.len() <= LONGEST_SOUGHT
            && text.contains(|c: char| c.is_ascii_digit())
        {
            self.outcome.places = self.places_of(&[json!(text)]).await;
        }
    }

    pub(crate) async fn study_after(&mut self, command: &Command) {
        match command {
            Command::Extract(extraction) => self.study_list(extraction).await,
            Command::Get { property: Property::Text, target: Some(_) }
                if self.outcome.output.len() <= LONGEST_SOUGHT =>
            {
                self.outcome.places = self.places_of(&[json!(self.outcome.output)]).await;
            }
            _ => {}
        }
    }

    async fn study_list(&mut self, Extraction { rows, fields, .. }: &Extraction) {
        let count = self.outcome.data.as_ref().and_then(Value::as_array).map_or(0, Vec::len);
        self.outcome.list = self.found_by("listFacts", json!([rows, fields, count])).await;
        self.outcome.markup = self.found_by("markupOfList", json!([rows])).await.unwrap_or_default();
    }

    pub(crate) async fn study_page(&mut self) {
        self.outcome.landmarks = self.found_by("landmarks", json!([])).await;
    }
}
