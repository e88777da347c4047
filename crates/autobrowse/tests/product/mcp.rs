//! The MCP server's programs and writes, through the official client.

use autobrowse_testkit::{Project, Reply, Site, Text};
use serde_json::{Value, json};

use crate::{
    BINARY, node, project, task,
    writing_rows::{FORM, program, saving},
};

fn call(project: &Project, calls: Value) -> Value {
    node(project, "mcp.mjs", &[BINARY, &calls.to_string()]).exits(0).json()
}

#[test]
fn a_client_writes_a_program_and_certifies_it_with_no_second_write() {
    let (project, site) = (project(), Site::with(FORM));
    site.page("/save", "Saved");
    project.write("tasks/job/task.md", task(&site, "checks:\n  - text: Saved", "Save.\n\n## Inputs\n\n- Name: Robin"));
    let certify = |name: &str| {
        let steps = format!("await page.open(); await page.fill('label=Name', {name}); await page.click('#save');");
        json!(["certify", { "task": "job", "source": program(&steps) }])
    };
    let results = call(
        &project,
        json!([
            ["teach", { "task": "job" }],
            ["browse", { "command": "fill label=Name Robin" }],
            ["browse", { "command": "click button=Save" }],
            ["done", { "answer": { "success": true } }],
            ["skill_api", {}],
            certify("inputs.name.slice(1)"),
            certify("inputs.name.trim()"),
            ["job", { "name": " Kim " }],
        ]),
    );
    let text = |call: usize| results[call]["content"][0]["text"].as_str().unwrap();
    text(4).has("interface Page");
    text(5).has("is not certified").has("obin");
    text(6).has("is certified");
    assert_eq!(site.posted("/save", "name"), ["Robin", "Kim"]);
}

#[test]
fn progress_keeps_a_client_waiting_for_a_slow_write() {
    let (project, site) = saving();
    site.reply("/save", Reply::html("Saved").after(6000));
    let results =
        call(&project, json!([["job", { "name": "Kim" }, { "timeout": 4000, "resetTimeoutOnProgress": true }]]));
    assert_eq!(results[0]["structuredContent"]["status"], "ok", "{results}");
    assert_eq!(site.posted("/save", "name"), ["Kim"]);
}

#[test]
fn a_call_that_is_repeated_after_a_timeout_does_not_write_again() {
    let (project, site) = saving();
    site.route("/save", |received| Reply::html("Saved").after(if received.field("name") == "Kim" { 7000 } else { 0 }));
    let [kim, lee] = ["Kim", "Lee"].map(|name| json!({ "name": name }));
    let results = call(&project, json!([["job", lee], ["job", kim, { "timeout": 5000 }], ["job", kim], ["job", lee]]));
    results[1]["error"].as_str().unwrap().has("timed out");
    let repeat = &results[2]["structuredContent"];
    assert_eq!((&repeat["status"], &repeat["repeated"]), (&json!("ok"), &json!(true)));
    assert_eq!(site.posted("/save", "name"), ["Lee", "Kim", "Lee"]);
}
