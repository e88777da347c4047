//! Numbers and dates in answers are read as the page's language writes them, or the run stops.

use autobrowse_testkit::{Output, Project, Site, Text};
use serde_json::{Value, json};

use crate::{
    checkout, node, project, task,
    writes::{lesson, taught},
};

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
fn a_date_is_read_in_the_pages_language() {
    for (language, taught_on, later) in [
        ("de", "14. März 2027", "3. Dez. 2028"),
        ("fr", "14 mars 2027", "3 décembre 2028"),
        ("es", "14 de marzo de 2027", "3 de diciembre de 2028"),
        ("ja", "2027年3月14日", "2028年12月3日"),
    ] {
        let site = Site::start();
        let show = |date: &str| _ = site.page("/", &format!("<html lang={language}><p>Termin: <b>{date}</b></p>"));
        show(taught_on);
        let source = task(&site, "", "Read the day.\n\n## Output\n\n{ \"day\": \"2000-01-31\" }");
        let project = taught(&source, &[], &json!({ "day": "2027-03-14" }));
        show(later);
        assert_eq!(project.run("run job").exits(0).json()["output"]["day"], "2028-12-03", "{later}");
    }
}

#[test]
fn a_date_is_entered_in_the_pages_language_once_a_case_shows_that_it_is_not_english() {
    let site = Site::with(
        "<html lang=de><form method=post action=/save><input name=day aria-label=Tag><button>Los</button></form>",
    );
    site.page("/save", "<html lang=de><h1>Gespeichert</h1>");
    let front = "cases:\n  - inputs: { day: 2027-03-14 }\nchecks:\n  - text: Gespeichert";
    let project = project();
    project.write("tasks/job/task.md", task(&site, front, "Save it.\n\n## Inputs\n\n- Day: 2027-04-15"));
    let teach = |case, day: &str| {
        lesson(&project, case, &[&format!("fill label=Tag {day}"), "click button=Los"], &json!({ "success": true }))
    };
    teach(1, "15. April 2027").exits(1).has("teach a case that tells them apart");
    teach(2, "14. März 2027").exits(0);
    project.run("run job --input day=2028-12-03").exits(0);
    assert_eq!(site.posted("/save", "day"), ["15. April 2027", "14. März 2027", "3. Dezember 2028"]);
}

#[test]
fn an_exported_script_reads_numbers_and_dates_by_the_same_rules() {
    for kind in ["numbers", "dates"] {
        let examples = checkout(&format!("crates/core/tests/{kind}.json"));
        let read = node(&project(), &format!("{kind}.mjs"), &[examples.to_str().unwrap()]).exits(0).json();
        assert_eq!(read, std::fs::read_to_string(examples).unwrap().parse::<Value>().unwrap());
    }
}
