//! What the programs do.

use autobrowse_core::{
    api::{Action, Call},
    skill::Skill,
    target::Words,
};
use autobrowse_skill::{Source, count_matches};
use serde_json::{Value, json};

use super::{button, programs::every_aim, stored_skill, translated};
use crate::scripted::play;

const BILLS: &str =
    "Your bills\nPeriod | Litres | Amount | File\nMay 2026 | 10 | $1.50 | Download\nJune 2026 | 20 | $3.00 | Download";

/// A site on which every action works, and every element has this text.
fn showing(text: &str) -> impl FnMut(&Call) -> Result<Value, String> + Send {
    move |call| {
        Ok(match call {
            Call::Act { action: Action::Download { .. }, .. } => {
                json!({ "name": "bill.csv", "path": "downloads/bill.csv" })
            }
            Call::Get { .. } | Call::Read { .. } | Call::Act { action: Action::Dialog { .. }, .. } => text.into(),
            Call::Extract { .. } => json!([{ "title": "Bees", "year": "1974", "shelf": "B1" }]),
            Call::BeginSignIn => true.into(),
            _ => Value::Null,
        })
    }
}

/// Whether the RegExp that the program gives its only condition matches each text.
fn matches<const N: usize>(done: Value, name: &str, texts: [&str; N]) -> [bool; N] {
    let (_, calls) = play(&translated(json!({ "steps": [], "done": done })), &[("name", name)], showing(""));
    let [Call::Wait { condition }] = &calls[..] else { panic!("{calls:?}") };
    let Some(Words::Pattern { pattern, flags }) = condition.url.as_ref().or(condition.text.as_ref()) else {
        panic!("{calls:?}")
    };
    texts.map(|text| count_matches(pattern, flags, text).unwrap() > 0)
}

#[track_caller]
fn assert_keys_are_those_of_a_run(skill: &Skill, inputs: &[(&str, &str)], page: &str) {
    let (answer, calls) = play(skill, inputs, showing(page));
    answer.unwrap();
    let source = Source::read(&skill.source);
    let is_constant = |text: &str| source.spells(text) && inputs.iter().all(|(_, value)| *value != text);
    let keys: Vec<_> = calls.iter().map(|call| call.key(&is_constant)).collect();
    assert!(!skill.calls.is_empty());
    for known in &skill.calls {
        assert!(keys.contains(&known.call), "{} is not among {keys:#?}", known.call);
    }
}

#[test]
fn known_calls_have_the_keys_that_a_run_computes() {
    assert_keys_are_those_of_a_run(
        &stored_skill!("water-bill"),
        &[("account_number", "1"), ("period", "May 2026")],
        BILLS,
    );
    assert_keys_are_those_of_a_run(&stored_skill!("library-search"), &[("words", "Bees")], "");
    assert_keys_are_those_of_a_run(&stored_skill!("pothole-choices"), &[("visit", "Yes"), ("news", "all")], "North");
    assert_keys_are_those_of_a_run(&translated(json!({ "steps": every_aim() })), &[("name", "Ann")], "Ann (Oslo)");
}

#[test]
fn an_address_must_have_the_whole_path() {
    let addresses = [
        "http://a.test/orders/7/?x=1",
        "http://a.test/orders/7/edit",
        "http://a.test/old/orders/7",
        "http://a.test/?to=/orders/7",
    ];
    assert_eq!(matches(json!({ "url": "/orders/*" }), "", addresses), [true, false, false, false]);
}

#[test]
fn a_value_of_the_query_is_found_whole_however_it_is_encoded() {
    let addresses = [
        "http://a.test/s?page=2&q=Salt+%26+%C3%A9(.)",
        "http://a.test/s?q=salt%20%26%20%C3%89%28.%29#top",
        "http://a.test/s?q=Salt+%26+%C3%A9(x)",
        "http://a.test/s?q=Salt+%26+%C3%A9(.)s",
    ];
    assert_eq!(matches(json!({ "url": "/s?q={{name}}" }), "Salt & é(.)", addresses), [true, true, false, false]);
}

#[test]
fn a_route_is_part_of_the_address() {
    let addresses = ["http://a.test/?v=1#/people/7?tab=2", "http://a.test/#/people", "http://a.test/people/7"];
    assert_eq!(matches(json!({ "url": "/#/people/*" }), "", addresses), [true, false, false]);
}

#[test]
fn a_text_must_fill_its_line_and_an_input_in_it_is_no_pattern() {
    let pages = ["Home\nsaved a.* b as no. 12\nEnd", "Not saved a.* b as no. 12", "Saved ann b as no. 12"];
    assert_eq!(matches(json!({ "text": "Saved {{name}} as no. {{#}}" }), "a.*  b", pages), [true, false, false]);
}

#[test]
fn the_skill_s_own_texts_stay_text() {
    let odd = "`\"'\\ */ \u{2028}\n${fail('code')} ${{other}}";
    let steps = json!([{ "do": "type", "text": format!("{odd}{{{{name}}}}"), "then": { "text": odd, "url": odd } }]);
    let (answer, calls) = play(&translated(json!({ "steps": steps })), &[("name", "{{note}}")], showing(""));
    assert_eq!(answer, Ok(Value::Null));
    assert!(
        matches!(&calls[0], Call::Act { action: Action::Type { text }, .. } if *text == format!("{odd}{{{{note}}}}"))
    );
}

#[test]
fn a_value_in_an_address_is_encoded() {
    let steps =
        json!([{ "do": "open", "url": "{{playground}}/" }, { "do": "open", "url": "{{playground}}/find/{{name}}" }]);
    let (_, calls) = play(&translated(json!({ "steps": steps })), &[("name", "a/b?c")], showing(""));
    assert_eq!(calls[1], Call::Open { url: Some("http://town.test/find/a%2Fb%3Fc".into()), allow: Vec::new() });
}

#[test]
fn a_cell_is_read_from_its_column_wherever_that_stands() {
    let moved = "Amount | Period | File | Litres\n$1.50 | May 2026 | Download | 10\n$3.00 | June 2026 | Download | 20";
    for page in [BILLS, moved] {
        let (answer, _) = play(&stored_skill!("water-bill"), &[("period", "June 2026")], showing(page));
        assert_eq!(answer, Ok(json!({ "success": true, "amount": "3.00", "file": "bill.csv" })));
    }
}

#[test]
fn of_two_different_values_none_is_read() {
    let skill = translated(json!({ "steps": [{ "do": "read", "into": "sum", "pattern": "{{name}}: {{?}}" }] }));
    let (answer, _) = play(&skill, &[("name", "Ann")], showing("Ann: 1\nAnn: 2"));
    assert!(answer.unwrap_err().contains("does not show one value"));
}

#[test]
fn a_value_that_training_never_saw_stops_the_run_before_its_write() {
    let (answer, calls) = play(&stored_skill!("pothole-choices"), &[("visit", "maybe")], showing(""));
    assert_eq!(answer, Err("training never saw visit = \"maybe\"; it saw: yes, no".into()));
    assert!(calls.iter().all(|call| !call.to_string().contains("Send report")));
}

#[test]
fn an_outcome_ends_the_run_with_its_own_answer() {
    let reply = |call: &Call| Ok(if matches!(call, Call::Which { .. }) { "cue".into() } else { Value::Null });
    let (answer, _) = play(&stored_skill!("pothole-choices"), &[("visit", "no")], reply);
    assert_eq!(answer, Ok(json!({ "success": true, "booked": false, "district": null })));
}

#[test]
fn an_outcome_inside_the_sign_in_ends_the_whole_run() {
    let steps = json!([
        { "do": "click", "target": button("Next"), "sign_in": true },
        { "do": "finish", "output": { "fields": { "known": { "outcome": false } } }, "when": { "text": "No such account" } },
        { "do": "command", "command": "press Enter", "sign_in": true },
    ]);
    let (answer, _) = play(&translated(json!({ "steps": steps })), &[], showing("No such account"));
    assert_eq!(answer, Ok(json!({ "known": false })));
}

#[test]
fn only_an_outcome_excuses_a_missing_download() {
    let steps = json!([
        { "do": "click", "target": button("Export") },
        { "do": "finish", "output": { "outcome": "none" }, "when": { "text": "Nothing to export" } },
    ]);
    let skill = translated(json!({ "steps": steps, "done": { "download": true } }));
    let without_file = |page: &'static str| {
        move |call: &Call| if matches!(call, Call::Act { .. }) { Err("no file came".into()) } else { Ok(page.into()) }
    };
    assert_eq!(play(&skill, &[], without_file("Nothing to export")).0, Ok(json!("none")));
    assert_eq!(play(&skill, &[], without_file("Error")).0, Err("nothing was downloaded".into()));
}

#[test]
fn a_list_must_have_as_many_rows_as_a_pattern_reads() {
    let steps = json!([{ "do": "extract", "into": "rows", "rows": "li", "total": "{{?}} result{{*}}" }]);
    let skill = translated(json!({ "steps": steps, "output": { "count": "rows" } }));
    assert_eq!(play(&skill, &[], showing("1 result")).0, Ok(json!(1)));
    assert_eq!(play(&skill, &[], showing("1,200 results")).0, Err("the site counts 1200 rows, but 1 were read".into()));
}

#[test]
fn a_field_that_no_row_has_any_more_is_an_error() {
    let steps = json!([{ "do": "extract", "into": "rows", "rows": "li", "required": ["title", "price"] }]);
    assert_eq!(
        play(&translated(json!({ "steps": steps })), &[], showing("")).0,
        Err("no row has `price` any more".into())
    );
}

#[test]
fn an_empty_list_need_not_show_the_final_text() {
    let steps = json!([{ "do": "click", "target": button("Find") }, { "do": "extract", "into": "rows", "rows": "li" }]);
    let skill = translated(json!({ "steps": steps, "done": { "text": "Results" }, "output": { "read": "rows" } }));
    let listing = |rows: Value| {
        move |call: &Call| match call {
            Call::Wait { .. } | Call::Act { then: Some(_), .. } => Err("it does not show".into()),
            _ => Ok(rows.clone()),
        }
    };
    assert_eq!(play(&skill, &[], listing(json!([]))).0, Ok(json!([])));
    assert_eq!(play(&skill, &[], listing(json!([{ "text": "One" }]))).0, Err("it does not show".into()));
}

#[test]
fn a_dialog_is_answered_only_if_it_asks_what_it_asked_in_training() {
    let skill = translated(json!({ "steps": [{ "do": "dialog", "accept": true, "asks": "Delete {{name}}?" }] }));
    let judging = |call: &Call| {
        let Call::Act { action: Action::Dialog { asks: Some(Words::Pattern { pattern, flags }), .. }, .. } = call
        else {
            panic!("{call} does not say what the dialog must ask")
        };
        let fits = ["Delete Ann?", "Delete all?"].map(|asked| count_matches(pattern, flags, asked).unwrap());
        assert_eq!(fits, [1, 0]);
        Ok(Value::Null)
    };
    let (answer, calls) = play(&skill, &[("name", "Ann")], judging);
    assert_eq!((answer, calls.len()), (Ok(Value::Null), 1));
}

#[test]
fn a_skill_that_no_program_can_follow_fails_before_its_first_step() {
    let steps = json!([{ "do": "click", "target": button("Pay") }, { "do": "command", "command": "press Enter", "then": { "download": true } }]);
    let (answer, calls) = play(&translated(json!({ "steps": steps })), &[], showing(""));
    assert_eq!(
        (answer, calls),
        (Err("step 2 downloads a file without a click. Teach the task again".into()), Vec::new())
    );
}
