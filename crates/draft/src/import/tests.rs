use autobrowse_core::{
    api::{Action, Call},
    command::{Command, State, Wait},
    target::Target,
};
use insta::assert_snapshot;
use serde_json::json;

use super::*;
use crate::scripted::{main_function, play};

fn imported(input: Value, steps: Value) -> Skill {
    let site = json!({ "domain": ["shop.test/store"], "skills": [{ "name": "job", "input": input, "steps": steps }] });
    Imported::choose(&site.to_string(), None).unwrap().skill()
}

fn silence(_: &Call) -> Result<Value, String> {
    Ok(Value::Null)
}

fn opening(url: &str) -> Call {
    Call::Open { url: Some(url.into()), allow: Vec::new() }
}

#[test]
fn every_action_has_its_calls() {
    let steps = json!([
        { "action": "navigate_to_url", "url": "https://shop.test/?q={{words}}" },
        { "action": "navigate_back" },
        { "action": "wait_for_selector", "selector": "form #q" },
        { "action": "click", "selector": "a" },
        { "action": "click_element_by_index", "selector": ".pick", "index": "2" },
        { "action": "double_click", "selector": "#twice" },
        { "action": "type", "selector": "#a", "input_key": "words", "split": "before" },
        { "action": "click_text", "text": "{{order=='asc' ? 'A to Z' : 'Z to A'}}" },
        { "action": "conditional", "if": "{{words}}", "then": [{ "action": "type", "selector": "#q", "text": "{{words}}!", "replace": true }] },
        { "action": "press_enter" },
        { "action": "scroll_down" },
        { "action": "extract_list", "selector": "li", "schema": { "id": "@data-asin" }, "output_key": "hits" },
        { "action": "extract_list", "selector": "li b", "output_key": "plain" },
        { "action": "extract_fields", "selector": ":is(h1,h2)::text, .n", "output_key": "head" },
    ]);
    assert_snapshot!(main_function(&imported(json!({ "words": "string", "order": "string?" }), steps)));
}

#[test]
fn a_skill_starts_at_its_site_unless_an_input_says_otherwise() {
    let skill = imported(json!({}), json!([]));
    assert_eq!(skill.url.as_deref(), Some("https://shop.test/store"));
    assert_eq!(play(&skill, &[], silence).1, [opening("https://shop.test/store")]);
    assert_eq!(play(&skill, &[("url_override", "http://other.test/")], silence).1, [opening("http://other.test/")]);
}

#[test]
fn a_skill_with_no_address_asks_for_one() {
    let skill = Imported::choose(r#"{ "name": "job" }"#, None).unwrap().skill();
    assert!(play(&skill, &[], silence).0.unwrap_err().contains("--input url_override=VALUE"));
}

#[test]
fn a_bad_index_is_refused_before_anything_opens() {
    let skill = imported(json!({}), json!([{ "action": "click_element_by_index", "selector": "li" }]));
    let refusal = "`-1` is not an index. Give a whole number, counted from 0";
    assert_eq!(play(&skill, &[("number", "-1")], silence), (Err(refusal.into()), Vec::new()));
}

#[test]
fn a_step_that_is_skipped_needs_no_input() {
    let typing = json!({ "action": "type", "selector": "#q", "input_key": "undeclared" });
    let skill = imported(
        json!({ "more": "boolean?" }),
        json!([{ "action": "conditional", "if": "{{more}}", "then": [typing] }]),
    );
    assert_eq!(play(&skill, &[("more", "False")], silence).0, Ok(json!({})));
    assert!(play(&skill, &[("more", "true")], silence).0.unwrap_err().contains("needs the input `undeclared`"));
}

#[test]
fn a_value_stays_inside_its_selector() {
    let steps = json!([{ "action": "wait_for_selector", "selector": "li:nth-child({{row}}) [title='{{name}}']" }]);
    let skill = imported(json!({ "row": "number", "name": "string" }), steps);
    let (_, calls) = play(&skill, &[("row", "2"), ("name", "a'], b")], silence);
    let Call::Act { action: Action::Command { line }, .. } = &calls[1] else { panic!("{calls:?}") };
    let until = Wait::Selector(Target::css(r"li:nth-child(2) [title='a\27 \5d \2c \20 b']"), State::Attached);
    assert_eq!(line.parse(), Ok(Command::Wait { until, timeout_ms: None }));
}

#[test]
fn rows_are_numbered_and_fields_are_joined() {
    let steps = json!([
        { "action": "extract_list", "selector": "li", "output_key": "hits" },
        { "action": "extract_fields", "selector": "h1, .none, .n", "output_key": "head" },
    ]);
    let (answer, _) = play(&imported(json!({}), steps), &[], |_| Ok(json!([{ "a": "One", "b": null, "c": "Two" }])));
    assert_eq!(answer, Ok(json!({ "hits": [{ "index": 0, "a": "One", "b": null, "c": "Two" }], "head": "One | Two" })));
}

#[test]
fn scrolling_stops_at_the_end_of_the_page() {
    let at_end =
        |call: &Call| if matches!(call, Call::Act { .. }) { Err("it is at the end".into()) } else { Ok(Value::Null) };
    let (answer, calls) = play(&imported(json!({}), json!([{ "action": "scroll_down", "times": 40 }])), &[], at_end);
    assert_eq!((answer, calls.len()), (Ok(json!({})), 2));
}

#[test]
fn of_several_skills_one_must_be_chosen() {
    let file = json!({ "websites": [{ "skills": [{ "name": "one" }, { "name": "two" }] }] }).to_string();
    assert_eq!(Imported::choose(&file, Some("two")).unwrap().name, "two");
    assert!(Imported::choose(&file, None).unwrap_err().to_string().ends_with("--function: one, two"));
}
