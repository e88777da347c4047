mod programs;
mod runs;

use autobrowse_core::skill::Skill;
use serde_json::{Value, json};

use super::from_format_1;

/// The file that version 0.2.0 wrote for a skill of the practice site.
macro_rules! stored_file {
    ($name:literal, $file:literal) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../autobrowse/tests/workspace-v1-kinds/skills/",
            $name,
            "/",
            $file
        ))
    };
}
use stored_file;

macro_rules! stored_skill {
    ($name:literal) => {
        $crate::from_format_1($crate::format1::tests::stored_file!($name, "skill.json")).unwrap()
    };
}
use stored_skill;

/// A skill with the inputs `name` and `note`, and these fields besides.
fn translated(fields: Value) -> Skill {
    let mut stored = json!({ "version": 1, "name": "job", "inputs": { "name": {}, "note": { "optional": true } }, "domains": ["shop.test"] });
    stored.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    from_format_1(&stored.to_string()).unwrap()
}

fn button(name: &str) -> Value {
    json!({ "role": "button", "name": name })
}

#[test]
fn a_skill_keeps_the_hash_that_its_certificate_names() {
    let certificate: Value = serde_json::from_str(stored_file!("water-bill", "certificate.json")).unwrap();
    let as_saved_on_windows = format!("\u{feff}{}", stored_file!("water-bill", "skill.json").replace('\n', "\r\n"));
    let skill = from_format_1(&as_saved_on_windows).unwrap();
    assert_eq!(skill.hash(), certificate["skill_hash"]);
    assert!(!skill.is_edited());
}

#[test]
fn what_training_saw_is_kept_beside_the_program() {
    let skill = Skill { source: String::new(), program_hash: String::new(), ..stored_skill!("water-bill") };
    insta::assert_snapshot!(serde_json::to_string_pretty(&skill).unwrap());
}

#[test]
fn only_the_writes_of_the_steps_are_known() {
    assert_eq!(json!(stored_skill!("pothole-choices").writes), json!([{ "request": "POST /report/send" }]));
}

#[test]
fn a_skill_that_names_no_domains_may_write_anything() {
    assert_eq!(translated(json!({ "domains": null, "steps": [] })).writes, None);
}

#[test]
fn a_key_that_writes_only_once_of_twice_writes_sometimes() {
    let press = |writes: Value| json!({ "do": "command", "command": "press Enter", "writes": writes });
    let skill = translated(json!({ "steps": [press(json!([])), press(json!(["POST /save"]))] }));
    assert_eq!(json!(skill.calls), json!([{ "call": "press Enter", "writing": "sometimes" }]));
}

#[test]
fn called_skills_are_listed() {
    assert_eq!(stored_skill!("books-on-file").skills, ["library-search"]);
}

#[test]
fn a_misspelled_field_is_an_error() {
    let error = from_format_1(r#"{ "version": 1, "name": "job", "steps": [], "dome": {} }"#).unwrap_err();
    assert!(error.to_string().contains("dome"), "{error}");
}
