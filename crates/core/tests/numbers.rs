//! Numbers as pages write them, by language. Null stands for doubt.

use autobrowse_core::number::read_number;
use serde_json::{Map, Value};

#[test]
fn a_number_is_read_as_its_language_writes_it_or_not_at_all() {
    let languages: Map<String, Value> = serde_json::from_str(include_str!("numbers.json")).unwrap();
    for (language, texts) in languages {
        for (text, number) in texts.as_object().unwrap() {
            assert_eq!(&read_number(text, &language).unwrap_or_default(), number, "{text:?} in {language:?}");
        }
    }
}
