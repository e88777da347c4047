//! Dates by language. An example is a text, its format and language, the wanted ones, and the result or null.

use autobrowse_core::date::{Spelling, convert_date, is_date, spellings_of};

#[test]
fn a_date_is_rewritten_in_the_languages_that_are_named_or_not_at_all() {
    type Example = (String, String, String, String, String, Option<String>);
    let examples: Vec<Example> = serde_json::from_str(include_str!("dates.json")).unwrap();
    for (text, from, read_in, to, written_in, wanted) in examples {
        let converted = convert_date(&text, Spelling::new(&from, &read_in), Spelling::new(&to, &written_in));
        assert_eq!(converted.ok(), wanted, "{text:?} in {read_in:?}");
    }
}

#[test]
fn a_languages_own_way_to_write_a_date_is_recognised() {
    for (language, date) in [
        ("de", "14. März 2027"),
        ("pt-BR", "14 de março de 2027"),
        ("ru", "14 марта 2027 г."),
        ("hu", "2027. március 14."),
        ("ko", "2027년 3월 14일"),
        ("", "2027年3月14日"),
    ] {
        assert!(is_date(date, language), "{date}");
        assert!(spellings_of("2027-03-14", language).contains(&date.into()), "{date}");
    }
    assert!(is_date("März 2027", "de") && !is_date("Raum 2027", "de"));
}
