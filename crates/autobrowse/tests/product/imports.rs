//! Skill-Based Protocol files.

use autobrowse_testkit::{Site, Text};
use serde_json::json;

use crate::project;

#[test]
fn every_action_does_what_the_format_says() {
    let site = Site::with(
        "<form action=/results onsubmit=\"report('sent')\"><input id=q name=q value=old></form><input id=a value=x><input id=b>\
         <button class=pick onclick=\"report('pick 0')\">P</button><button class=pick onclick=\"report('pick 1')\">P</button>\
         <div id=twice ondblclick=\"report('twice')\">Twice</div><span onclick=\"report(a.value + ' ' + b.value)\">Z to A</span>\
         <a href=/other>Other</a><i id=unseen hidden></i>",
    );
    site.page("/other", "Other page").page(
        "/results",
        "<h1>Found</h1><p class=n>2 hits</p><ul><li data-asin=B1><b> One </b><a href=/one title=T1>go</a><input value=v1></li>\
         <li data-asin=B2><b>Two</b></li></ul><div style='height:9000px'></div><script>onscroll = () => (document.querySelector('.n').textContent = 'scrolled')</script>",
    );
    let schema = json!({ "id": "@data-asin", "name": "b::text", "url": "a::href", "title": "a::attr(title)", "value": "input::value", "html": "b::html", "link": "/dp/%asin%::self" });
    let steps = json!([
        { "action": "navigate_to_url", "url": site.url("/") },
        { "action": "click", "selector": "a" },
        { "action": "navigate_back" },
        { "action": "wait_for_selector", "selector": "#unseen" },
        { "action": "click", "selector": ".pick" },
        { "action": "click_element_by_index", "selector": ".pick", "index": "0" },
        { "action": "double_click", "selector": "#twice" },
        { "action": "type", "selector": "#a", "input_key": "pair", "split": "before" },
        { "action": "type", "selector": "#b", "input_key": "pair", "split": "after" },
        { "action": "click_text", "text": "{{order=='asc' ? 'A to Z' : 'Z to A'}}" },
        { "action": "conditional", "if": "{{extra}}", "then": [{ "action": "click", "selector": "#missing" }] },
        { "action": "conditional", "if": "{{words}}", "then": [{ "action": "type", "selector": "#q", "input_key": "words", "replace": true }] },
        { "action": "press_enter" },
        { "action": "scroll_down", "times": 2 },
        { "action": "extract_list", "selector": "li", "schema": schema, "output_key": "hits" },
        { "action": "extract_list", "selector": "li b", "output_key": "plain" },
        { "action": "extract_fields", "selector": ":is(h1,h2)::text, .none, .n", "output_key": "head" },
    ]);
    let input =
        json!({ "words": "string", "pair": "string", "order": "string", "index": "number", "extra": "boolean?" });
    let skills = json!([{ "name": "all", "description": "All.", "input": input, "steps": steps }, { "name": "none", "description": "Empty." }]);
    let project = project();
    project.write("site.json", json!({ "websites": [{ "domain": ["127.0.0.1"], "skills": skills }] }).to_string());
    project.run("run site.json").exits(2).has("--function").has("all");
    let inputs =
        "--input words=a&b --input pair=y<<<rt-space>>>z --input order=desc --input index=1 --input extra=false";
    let output = project.run(&format!("run site.json --function all {inputs}")).exits(0).json()["output"].take();

    assert_eq!(site.reports(), ["pick 0", "pick 1", "twice", "xy z", "sent"]);
    assert_eq!(site.received("GET", "/results")[0].field("q"), "a&b");
    assert_eq!(
        output["hits"],
        json!([
            { "index": 0, "id": "B1", "name": "One", "url": site.url("/one"), "title": "T1", "value": "v1", "html": " One ", "link": "/dp/B1" },
            { "index": 1, "id": "B2", "name": "Two", "url": null, "title": null, "value": null, "html": "Two", "link": "/dp/B2" },
        ])
    );
    assert_eq!(output["plain"], json!([{ "index": 0, "text": "One" }, { "index": 1, "text": "Two" }]));
    assert_eq!(output["head"], "Found | scrolled");
}

#[test]
fn a_single_skill_takes_another_address_and_an_unknown_action_is_named() {
    let (project, site) = (project(), Site::with("<p>Here</p>"));
    let steps = json!([{ "action": "navigate_to_url", "url": site.url("/unused") }, { "action": "extract_fields", "selector": "p", "output_key": "text" }]);
    let skill = json!({ "name": "one", "description": "One.", "steps": steps }).to_string();
    let result = project.write("one.json", &skill).run(&format!("run one.json --input url_override={}", site.url("/")));
    assert_eq!(result.exits(0).json()["output"]["text"], "Here");
    project
        .write("one.json", skill.replace("extract_fields", "run_script"))
        .run("run one.json")
        .exits(2)
        .has("run_script");
}
