//! What the programs look like.

use insta::assert_snapshot;
use serde_json::json;

use super::{button, stored_skill, translated};
use crate::scripted::main_function;

#[test]
fn a_form_ends_on_its_final_condition() {
    assert_snapshot!(main_function(&stored_skill!("report-pothole")));
}

#[test]
fn inputs_and_outcomes_become_branches() {
    assert_snapshot!(main_function(&stored_skill!("pothole-choices")));
}

#[test]
fn a_sign_in_is_marked_and_a_download_is_kept() {
    assert_snapshot!(main_function(&stored_skill!("water-bill")));
}

#[test]
fn a_list_is_read_by_its_headers() {
    assert_snapshot!(main_function(&stored_skill!("library-search")));
}

#[test]
fn a_called_skill_is_followed_by_the_final_condition() {
    assert_snapshot!(main_function(&stored_skill!("books-on-file")));
}

#[test]
fn a_program_carries_only_the_helpers_that_it_uses() {
    let steps = json!([{ "do": "click", "target": button("Save"), "then": { "text": "Saved {{name}}" } }]);
    let skill = translated(json!({ "steps": steps }));
    assert_snapshot!(skill.source.split_once(main_function(&skill)).unwrap().1);
}

#[test]
fn every_action_has_its_call() {
    let field = json!({ "role": "textbox", "name": "Name" });
    let steps = json!([
        { "do": "open", "url": "https://shop.test/" },
        { "do": "open", "url": "https://shop.test/find/{{name}}?on={{today | %d/%m}}" },
        { "do": "double_click", "target": button("Edit") },
        { "do": "hover", "target": button("Menu") },
        { "do": "check", "checked": false, "target": { "role": "checkbox", "name": "News" } },
        { "do": "fill", "text": "Dear {{name}}", "enter": true, "target": field },
        { "do": "fill_secret", "name": "pin", "enter": true, "target": field, "then": { "url": "/home" } },
        { "do": "type", "text": "{{unique}}" },
        { "do": "select", "options": ["Red", "{{name}}"], "target": { "role": "listbox", "name": "Tags" } },
        { "do": "upload", "files": ["{{name}}"], "target": { "role": "file", "name": "Photo" } },
        { "do": "drag", "to": { "role": "text", "name": "Done" }, "target": { "role": "draggable", "name": "{{name}}" } },
        { "do": "scroll", "down": true, "times": 3, "target": { "role": "pane", "name": "Terms" } },
        { "do": "command", "command": "press Escape" },
        { "do": "command", "command": "tab switch 1" },
    ]);
    assert_snapshot!(main_function(&translated(json!({ "steps": steps }))));
}

pub(super) fn every_aim() -> serde_json::Value {
    let aims = [
        button("Say \"hi\" >> now"),
        button("Basket ({{#}})"),
        json!({ "role": "option", "name": "{{name}}, {{*}}" }),
        json!({ "role": "link", "name": "Edit {{name}}" }),
        json!({ "role": "text", "name": "{{name}}" }),
        json!({ "role": "link", "name": "{{*}}", "row": "Lamp" }),
        json!({ "role": "button", "name": "Flag", "row": "{{name}} ({{*}}" }),
        json!({ "role": "checkbox", "locators": ["css=\"form > input\"", "#all"] }),
        json!({ "locators": ["li"], "nth": 2 }),
    ];
    aims.into_iter().map(|aim| json!({ "do": "click", "target": aim })).collect()
}

#[test]
fn every_aim_has_its_target() {
    assert_snapshot!(main_function(&translated(json!({ "steps": every_aim() }))));
}

#[test]
fn every_place_is_read() {
    let steps = json!([
        { "do": "read", "into": "cell", "pattern": "Total | {{?}}" },
        { "do": "read", "into": "around", "pattern": "Due in {{?}} days" },
        { "do": "read", "into": "keyed", "pattern": "{{name}}: {{?}}", "element": "#price" },
        { "do": "read", "into": "part", "element": "css=\"main > p\"", "within": "No. {{?}}" },
        { "do": "type", "text": "{{cell}}" },
    ]);
    assert_snapshot!(main_function(&translated(json!({ "steps": steps }))));
}

#[test]
fn every_binding_is_answered() {
    let steps = json!([
        { "do": "extract", "into": "rows", "rows": "li" },
        { "do": "read", "into": "price", "pattern": "Price: {{?}}", "when": { "given": "note" } },
        { "do": "click", "target": button("Export"), "then": { "download": true } },
    ]);
    let fields = json!({
        "none": "null", "done": "done", "state": { "outcome": "open" }, "who": { "input": "{{name}}" },
        "price": { "read": "price" }, "count": { "count": "rows" }, "all": { "numbered": "rows" },
        "first": { "joined": "rows" }, "file": { "fields": { "name": "download_name", "path": "download_path" } }, "at": "url",
    });
    assert_snapshot!(main_function(&translated(json!({ "steps": steps, "output": { "fields": fields } }))));
}

#[test]
fn a_rule_follows_its_header_only_if_that_tells_which_cell_it_reads() {
    let fields = json!({ "id": "td:nth-child(1)", "link": "td:nth-child(1) a::href", "twin": "td:nth-child(2)::text" });
    let steps =
        json!([{ "do": "extract", "into": "rows", "rows": "tr", "fields": fields, "headers": ["Id", "Sum", "Sum"] }]);
    assert_snapshot!(main_function(&translated(json!({ "steps": steps }))));
}

#[test]
fn the_condition_after_a_dialog_goes_to_the_action_that_opens_it() {
    let steps = json!([
        { "do": "click", "target": button("Delete") },
        { "do": "dialog", "accept": true, "asks": "Delete {{name}}?", "writes": ["POST /delete"], "then": { "text": "Working" } },
    ]);
    assert_snapshot!(main_function(&translated(json!({ "steps": steps, "done": { "text": "Deleted" } }))));
}

#[test]
fn the_next_target_is_a_condition_only_of_a_write() {
    let steps = json!([
        { "do": "click", "target": button("Edit"), "then": { "next_shown": true } },
        { "do": "click", "target": button("Save"), "then": { "next_shown": true }, "writes": ["POST /save"] },
        { "do": "click", "target": button("Close") },
    ]);
    assert_snapshot!(main_function(&translated(json!({ "steps": steps }))));
}

#[test]
fn an_outcome_on_the_way_races_the_next_target() {
    let missing = json!({ "text": "Nobody is called {{name}}" });
    let steps = json!([
        { "do": "click", "target": button("Find") },
        { "do": "read", "into": "hint", "pattern": "Try: {{?}}", "when": missing },
        { "do": "finish", "output": { "fields": { "hint": { "read": "hint" } } }, "when": missing },
        { "do": "click", "target": button("Open") },
    ]);
    assert_snapshot!(main_function(&translated(json!({ "steps": steps, "done": { "url": "/people/*" } }))));
}
