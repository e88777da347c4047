//! Numbers in answers are read as the page's language writes them, or the run stops.

use autobrowse_testkit::{Output, Project, Site, Text};
use serde_json::{Value, json};

use crate::{checkout, node, project, task, writes::taught};

fn show(site: &Site, language: &str, price: &str) {
    site.page("/", &format!("<html lang={language}><p>Price: <b>{price}</b></p>"));
}

fn taught_price(language: &str, shown: &str, price: i32) -> (Site, Project) {
    let site = Site::start();
    show(&site, language, shown);
    let source = task(&site, "", "Read the price.\n\n## Output\n\n{ \"price\": 1 }");
    (site, taught(&source, &["get text b"], &json!({ "price": price })))
}

fn price(printed: Output) -> Value {
    printed.exits(0).json()["output"]["price"].take()
}

#[test]
fn a_point_groups_thousands_on_a_german_page() {
    let (site, project) = taught_price("de", "2.480 €", 2480);
    show(&site, "de", "13.075 €");
    assert_eq!(price(project.run("run job")), 13075);
}

#[test]
fn signs_and_suffixes_count_and_doubt_stops_the_run() {
    let (site, project) = taught_price("en", "$640", 640);
    for (shown, number) in [("($37.00)", -37), ("–$37", -37), ("$3.7k", 3700)] {
        show(&site, "en", shown);
        assert_eq!(price(project.run("run job")), number, "{shown}");
    }
    show(&site, "en", "$3.7m");
    project.run("run job").exits(1).has("$3.7m").has("doubt");
}

#[test]
fn a_text_that_a_program_returns_for_a_number_is_read_by_the_pages_language() {
    let (site, project) = taught_price("de", "640 €", 640);
    let program =
        "export default async function ({ page }) { await page.open(); return { price: await page.text('b') }; }";
    project.write("skills/job/draft.js", program).run("certify job").exits(0);
    show(&site, "de", "13.075 €");
    assert_eq!(price(project.run("run job")), 13075);
    show(&site, "fr", "13.075 €");
    project.run("run job").exits(1).has("`price`");
}

#[test]
fn cited_rows_and_computed_values_are_read_by_the_pages_language() {
    let site = Site::with("<html lang=de><ul><li>2.480 €<li>1.100 €</ul>");
    let source = task(&site, "", "List the prices.\n\n## Output\n\n{ \"prices\": [{ \"price\": 1 }], \"total\": 1 }");
    let commands = ["extract li price=::text", "compute sum(x1.map((row) => number(row.price)))"];
    let project = taught(&source, &commands, &json!({ "prices": { "$from": "x1" }, "total": { "$from": "x2" } }));
    let output = project.run("run job").exits(0).json()["output"].take();
    assert_eq!(output, json!({ "prices": [{ "price": 2480 }, { "price": 1100 }], "total": 3580 }));
}

#[test]
fn an_exported_script_reads_numbers_by_the_same_rules() {
    let examples = checkout("crates/core/tests/numbers.json");
    let read = node(&project(), "numbers.mjs", &[examples.to_str().unwrap()]).exits(0).json();
    assert_eq!(read, std::fs::read_to_string(examples).unwrap().parse::<Value>().unwrap());
}
