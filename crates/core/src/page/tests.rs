use serde_json::{Value, json};

use super::*;

fn tree(nodes: Value) -> Tree {
    serde_json::from_value(json!({ "nodes": nodes })).unwrap()
}

fn snapshot(tree: &Tree) -> Vec<String> {
    tree.lines().into_iter().map(|line| line.text).collect()
}

fn link(name: &str, reference: u32) -> Value {
    json!({ "control": { "role": "link", "name": name, "ref": reference, "shows": true } })
}

#[test]
fn a_control_is_marked_in_the_snapshot_and_is_its_words_in_the_text() {
    let page = tree(json!([{ "group": [{ "heading": 2 }, [["See (", link("the terms", 3), "), then sign"]]] }]));
    assert_eq!(snapshot(&page), ["## See (link \"the terms\" @e3), then sign"]);
    assert_eq!(page.lines()[0].without_refs(), "## See (link \"the terms\"), then sign");
    assert_eq!(page.words().text, "See (the terms), then sign");
}

#[test]
fn text_that_looks_like_a_mark_stays_text() {
    let page = tree(json!(["# 1: press button \"Go\" @e4 disabled"]));
    assert_eq!(page.words().text, "# 1: press button \"Go\" @e4 disabled");
    assert_eq!((page.lines()[0].heading, page.lines()[0].refs.len()), (None, 0));
}

#[test]
fn a_label_is_text_and_what_a_field_holds_is_not() {
    let field = json!({ "control": { "role": "textbox", "name": "Note", "ref": 1, "value": "Request received" } });
    let page = tree(json!([[{ "styled": { "text": "Note", "muted": true } }], [field]]));
    assert_eq!(snapshot(&page), ["textbox \"Note\" @e1 = \"Request received\""]);
    assert_eq!(
        page.words(),
        Words { text: "Note".into(), of_controls: "Note\nRequest received\n".into(), ..Words::default() }
    );
}

#[test]
fn words_match_across_lines_and_cells() {
    let page = tree(json!(["Request", { "row": { "cells": ["received", "today"] } }]));
    assert!(shows(&page.words().text, "request received today"));
}

#[test]
fn a_rewritten_line_still_knows_its_refs() {
    let mut line = tree(json!([["hunter22 ", link("hunter22", 7), " ok"]])).lines().remove(0);
    assert!(line.rewrite(|text| text.replace("hunter22", "•")));
    assert_eq!((line.without_refs().as_str(), line.text.as_str()), ("• link \"•\" ok", "• link \"•\" @e7 ok"));
}

#[test]
fn markdown_keeps_structure_and_escapes_text() {
    let item = |children: Value| json!({ "group": ["item", children] });
    let inner = json!({ "group": ["list", [item(json!(["a*b"]))]] });
    let page = tree(json!([
        "1. not a list",
        { "group": ["numbered", [item(json!(["one", inner])), item(json!(["two"]))]] },
        { "group": ["code", ["if (a) {\n  ```\n}"]] },
        { "group": ["table", [{ "row": { "cells": ["x|y", "1"] } }, { "row": { "cells": [{ "above": [] }, "2"] } }]] },
    ]));
    let expected = "1\\. not a list\n\n1. one\n   - a\\*b\n2. two\n\n````\nif (a) {\n  ```\n}\n````\n\n\
                    |  |  |\n| --- | --- |\n| x\\|y | 1 |\n| x\\|y | 2 |";
    assert_eq!(page.markdown(&|text| text.into()), expected);
}
