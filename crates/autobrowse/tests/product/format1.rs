//! Skills that version 0.2.0 made on the practice site, run as programs. The expected results are that version's own.

use autobrowse_testkit::{Output, Project, Text};
use serde_json::{Value, json};

use crate::{checkout, project};

const PASSWORD: &str = "password=otter-lantern-42";

fn workspace() -> Project {
    let project = project();
    let fixture = checkout("crates/autobrowse/tests/workspace-v1-kinds/.");
    Output::from(project.program("cp").arg("-R").arg(fixture).arg(".").output().unwrap()).exits(0);
    project
}

fn run(project: &Project, skill: &str, inputs: &[&str]) -> Output {
    let inputs = inputs.iter().flat_map(|input| ["--input", input]);
    project.run_with(&["run", skill].into_iter().chain(inputs).collect::<Vec<_>>())
}

/// The result of a run that must end `ok`.
#[track_caller]
fn result(skill: &str, inputs: &[&str]) -> Value {
    run(&workspace(), skill, inputs).exits(0).json()
}

#[test]
fn a_form_of_several_pages_is_sent_once() {
    let inputs = [
        "street=Weir & Lock Walk",
        "house_number=7",
        "size=Medium",
        "description=Cracked all along",
        "email=kim@example.net",
    ];
    let result = result("report-pothole", &inputs);
    assert_eq!(
        result["output"],
        json!({ "success": true, "booking": "R-55943", "district": "South", "error_reasoning": null })
    );
    assert_eq!(result["writes"], json!(["POST /report/details", "POST /report/review", "POST /report/send"]));
}

#[test]
fn inputs_choose_the_steps() {
    let result = result("pothole-choices", &["street=Mill Road", "visit=YES", "news=all"]);
    assert_eq!(result["output"], json!({ "success": true, "booked": true, "district": "West" }));
}

#[test]
fn a_text_on_the_page_finishes_early() {
    let result = result("pothole-choices", &["street=Mill Road", "visit=no"]);
    assert_eq!(result["output"], json!({ "success": true, "booked": false, "district": null }));
}

#[test]
fn a_choice_that_training_never_saw_stops_before_the_write() {
    let result = run(&workspace(), "pothole-choices", &["street=Mill Road", "visit=maybe"]).exits(1).json();
    assert_eq!((&result["status"], &result["writes"]), (&json!("failed"), &json!([])));
    result["reason"].as_str().unwrap().has("training never saw visit = \"maybe\"; it saw: yes, no");
}

#[test]
fn a_bill_is_downloaded_after_a_sign_in() {
    let project = workspace();
    let result =
        run(&project, "water-bill", &["account_number=731902", "period=October 2026", PASSWORD]).exits(0).json();
    assert_eq!(result["output"], json!({ "success": true, "amount": 31.39, "file": "bill-731902-october-2026.csv" }));
    assert_eq!(result["writes"], json!([]));
    project.read("downloads/bill-731902-october-2026.csv").has("731902,October 2026,6257,31.39");
}

#[test]
fn a_rejected_sign_in_fails_with_the_site_s_words() {
    let inputs = ["account_number=731902", "period=October 2026", "password=wrong-word"];
    let result = run(&workspace(), "water-bill", &inputs).exits(1).json();
    assert_eq!(result["status"], "failed");
    result["reason"].as_str().unwrap().has("That account number and password do not match.");
}

#[test]
fn a_skill_calls_another() {
    assert_eq!(result("books-on-file", &["subject=Salt & Spice"])["output"], json!({ "success": true, "found": 10 }));
}

#[test]
fn an_empty_list_is_an_answer() {
    assert_eq!(
        result("library-search", &["words=Zebras"])["output"],
        json!({ "success": true, "total": 0, "books": [] })
    );
}

#[test]
fn a_rehearsed_skill_sends_its_write_and_shows_the_page_after_it() {
    let result = result("pothole-rehearsed", &["street=Orchard Row"]);
    assert_eq!((&result["output"], &result["writes"]), (&json!({ "success": true }), &json!(["POST /report/send"])));
    result["page"].as_str().unwrap().has("Booking number: R-36041");
}

#[test]
fn every_skill_is_still_certified() {
    let doctor = workspace().run("doctor --json").exits(0).json();
    let skills = doctor["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["check"].as_str().unwrap().starts_with("skill "));
    assert_eq!(skills.map(|check| &check["detail"]).collect::<Vec<_>>(), ["certified"; 6]);
}

#[test]
fn the_report_opens_a_taught_run() {
    let project = workspace();
    let report = project.run("report --json").exits(0).json();
    let task = report["tasks"].as_array().unwrap().iter().find(|task| task["task"] == "pothole-rehearsed").unwrap();
    assert_eq!((&task["runs"], &task["certified"], &report["damaged"]), (&json!(1), &json!(true), &json!([])));
    project.run("report --format html").exits(0).has("Send report");
}
