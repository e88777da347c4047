//! Notes where the last page shows the values of an answer, for the drafter.

use autobrowse_core::{
    answer::{citation, plain},
    date::spellings_of,
    event::Event,
    evidence::AnswerPlaces,
};
use serde_json::{Value, json};

use super::Run;

const MOST_VALUES: usize = 40;
const MOST_ROWS: usize = 200;

/// The ways in which a page may show the value.
fn spellings(value: &Value, language: &str) -> Vec<Value> {
    let dates = value.as_str().into_iter().flat_map(|text| spellings_of(text, language));
    let duration = value
        .as_f64()
        .filter(|hours| hours.fract() != 0.0)
        .map(|hours| format!("{}:{:02}", hours.trunc(), (hours.fract() * 60.0).round()));
    [value.clone()].into_iter().chain(dates.chain(duration).map(Value::from)).collect()
}

impl Run {
    pub(super) async fn note_places(&mut self, given: &Value) {
        let mut found = AnswerPlaces::default();
        let mut pending = vec![(String::new(), given)];
        while let Some((path, value)) = pending.pop().filter(|_| found.values.len() < MOST_VALUES) {
            match value {
                _ if citation(value).is_some() => {}
                Value::Object(fields) => {
                    pending.extend(
                        fields
                            .iter()
                            .map(|(name, field)| (format!("{path}.{name}").trim_start_matches('.').to_owned(), field)),
                    );
                }
                Value::Array(rows) if (1..=MOST_ROWS).contains(&rows.len()) => {
                    let texts = |row: &Value| match row.as_object() {
                        Some(fields) => {
                            fields.iter().map(|(name, field)| (name.clone(), json!(plain(field)))).collect()
                        }
                        None => json!({ "text": plain(row) }),
                    };
                    let list = self.session.list_of(&rows.iter().map(texts).collect::<Vec<_>>()).await;
                    found.lists.extend(list.map(|list| (path, list)));
                }
                Value::String(_) | Value::Number(_) if *value != "" => {
                    let places = self.session.places_of(&spellings(value, self.session.language())).await;
                    found.values.insert(path, places);
                }
                _ => {}
            }
        }
        self.record(Event::Found(found));
    }
}
