//! Programs that a person or the outer model has written: their sandbox, and their way through certification.

use autobrowse_testkit::{Asked, Output, Project, Provider, Reply, Role, Say, Site, Text};
use serde_json::{Value, json};

use crate::{
    drafting::{SEARCH, teach, with_job},
    replay::{FIELD, NAME, SAVE, SAVED, ends, form, run},
    task, with_task,
};

const COUNT: &str =
    "Count the orders of a customer.\n\n## Inputs\n\n- Customer: Birch\n\n## Output\n\n{ \"orders\": 1 }";
const FIND: &str = "await page.open();\nawait page.fill('label=Search', inputs.customer, { enter: true });\n";
const ROWS: &str = "const rows = await page.extract('tr', { name: 'td' });\n";
const EXACT: &str = "return { orders: rows.filter((row) => row.name === inputs.customer).length };";

/// The body's first line is line 2.
fn program(body: &str) -> String {
    format!("export default async function ({{ inputs, page, fail, todo }}) {{\n{body}\n}}\n")
}

fn certify(project: &Project, body: &str) -> Output {
    project.write("skills/job/draft.js", program(body)).run("certify job")
}

/// The search also finds longer names.
fn orders() -> Site {
    let site = Site::with(SEARCH);
    site.route("/find", |received| {
        let names = ["Birch", "Birch", "Elm", "Elm Annex", "Elm Annex"]
            .into_iter()
            .filter(|name| name.starts_with(&received.field("q")));
        Reply::html(format!(
            "<table>{}</table>",
            names.map(|name| format!("<tr><td>{name}<td>open")).collect::<String>()
        ))
    });
    site
}

#[test]
fn a_program_is_certified_with_no_run_and_its_unchecked_answers_are_shown() {
    let project = with_job(&task(&orders(), "", COUNT));
    project.run("certify job").exits(2).has("there is no program");
    let unreached = "if (inputs.customer === '') await page.reload();\n";
    certify(&project, &[FIND, unreached, ROWS, EXACT].concat()).exits(0).has("these lines: 4").has("\"orders\":2");
    let certificate = project.read_json("skills/job/certificate.json");
    assert_eq!(
        (&certificate["unchecked_answers"], &certificate["lines_never_run"]),
        (&json!([{ "customer": "Birch" }]), &json!([4]))
    );
    assert!(!project.path("skills/job/draft.js").exists());
    assert_eq!(run(&project, &["customer=Elm"])["output"]["orders"], 1);
}

#[test]
fn a_draft_that_fails_never_replaces_the_skill() {
    let project = with_job(&task(&orders(), "cases:\n  - expect: { orders: 2 }", COUNT));
    certify(&project, &[FIND, ROWS, EXACT].concat()).exits(0);
    let certified = project.read("skills/job/skill.js");
    for (body, why) in [
        ("await page.open(;".into(), "line 2"),
        (format!("{FIND}todo('count them');"), "line 4: todo: count them"),
        ("return { orders: 2 };".into(), "never reads the input `customer`"),
        (format!("{FIND}await page.wait({{ text: 'Birch' }});"), "\"Birch\" is a value of the input `customer`"),
        (format!("{FIND}return {{ orders: 3 }};"), "`orders` is not the expected value"),
        (format!("{FIND}while (true);"), "a loop that never ends"),
        (format!("{FIND}const all = [];\nfor (;;) all.push('x'.repeat(1e6) + all.length);"), "memory"),
        (format!("{FIND}null.length;"), "line 4"),
    ] {
        certify(&project, &body).exits(1).has(why);
        assert_eq!(project.read("skills/job/skill.js"), certified);
    }
    let refusal = project.run("certify job --json").exits(1).json();
    assert!(refusal["certified"] == false && refusal["reason"].is_string(), "{refusal}");
}

#[test]
fn a_failure_names_its_line_and_its_trace_has_the_page_and_a_screenshot() {
    let site = orders();
    let project = with_job(&task(&site, "", COUNT));
    certify(&project, &[FIND, ROWS, EXACT].concat()).exits(0);
    site.page("/", "<h1>Closed for stocktaking</h1>");
    let result = run(&project, &["customer=Elm"]);
    ends(&result, "failed", "line 3: fill label=Search");
    let folder = result["trace_dir"].as_str().unwrap();
    project.read(&format!("{folder}/events.jsonl")).has("Closed for stocktaking");
    assert!(project.path(&format!("{folder}/screenshots/final.png")).is_file());
}

#[test]
fn a_program_that_catches_a_refusal_does_not_go_on_to_ok() {
    let site = Site::with(&form(&[FIELD, SAVE].concat()));
    site.page("/save", "<h1>Saved</h1>");
    let project = with_job(&task(&site, "", NAME));
    let body = "await page.open();\nawait page.fill('label=Name', inputs.name);\n\
                try { await page.click('button=Save', { then: { text: 'Saved' } }); } catch {}\nreturn {};";
    certify(&project, body).exits(0);
    site.page("/", &form(&[FIELD, SAVE].concat()).replace("<form", "<form onsubmit=\"this.action = '/wipe'\""));
    ends(&run(&project, &["name=Kim"]), "failed", "POST /wipe was not sent");
    assert!(site.received("POST", "/wipe").is_empty());
}

#[test]
fn an_edited_program_runs_with_a_warning_until_it_is_certified() {
    let site = Site::with(&form(&[FIELD, SAVE].concat()));
    site.page("/save", "<h1>Saved</h1>");
    let project = with_job(&task(&site, SAVED, NAME));
    teach(&project, 1, "fill label=Name Robin\nclick button=Save", json!({ "success": true })).exits(0);
    let source = project.read("skills/job/skill.js");
    project.write("skills/job/skill.js", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    project.run("run job --input name=Kim").exits(0).lacks("warning");
    project.write("skills/job/skill.js", source.replace("inputs.name", "inputs.name.trim()"));
    project.run("run job --input name=Kim").exits(0).has("has changed since it was certified");
    project.run("certify job").exits(0);
    project.run("run job --input name=Kim").exits(0).lacks("warning");
    assert_eq!(site.posted("/save", "name"), ["Robin", "Kim", "Kim", "Kim"]);
}

/// An agent that counts rightly, a judge who sides with it, and an outer model that says what `write` does.
fn models(write: impl Fn(&Asked) -> Say + Send + Sync + 'static) -> Provider {
    Provider::start(move |asked| match (asked.role, asked.turn) {
        (Role::Inner, 0) => Say::run([
            format!("fill label=Search {} --press-enter", asked.input("customer")),
            "extract tr name=td".into(),
        ]),
        (Role::Inner, _) => {
            Say::answer(json!({ "orders": asked.latest.matches(&format!("\"{}\"", asked.input("customer"))).count() }))
        }
        (Role::Judge, _) => {
            Say::call(json!({ "pass": !asked.opening.contains("another attempt"), "reason": "Elm Annex is not Elm." }))
        }
        (Role::Write, _) => write(asked),
        _ => Say::no_edit(),
    })
}

fn iterate(provider: &Provider) -> (Project, Value) {
    let project = with_task(provider, &task(&orders(), "checks:\n  - url: /find", COUNT));
    let trained = project.run("iterate --passes 1 --json").exits(0).json()["tasks"][0].take();
    (project, trained)
}

#[test]
fn a_challenge_breaks_the_first_program_and_the_outer_model_mends_it() {
    let provider = models(|asked| {
        let last_line = if asked.turn == 0 { "return { orders: rows.length };" } else { EXACT };
        Say::program(&program(&[FIND, ROWS, last_line].concat()), &[json!({ "customer": "Elm" })])
    });
    let (project, trained) = iterate(&provider);
    assert_eq!(trained["replays"], true, "{trained}");
    let asked = provider.asked(Role::Write);
    asked[0]
        .opening
        .has("interface Page")
        .has("Request: GET")
        .has("<table")
        .has("> fill label=Search Birch")
        .lacks("@e");
    asked[1].latest.has("the challenge {\"customer\":\"Elm\"}").has("Elm Annex is not Elm").has("The last page");
    let certificate = project.read_json("skills/job/certificate.json");
    assert_eq!(
        (&certificate["trials"], &certificate["replays"]["runs"]),
        (&json!({ "recorded": 1, "live": 1, "challenges": 1 }), &json!(2))
    );
}

#[test]
fn the_outer_model_has_four_rounds_and_may_decline() {
    let stubborn = models(|asked| Say::program(&program(&format!("{FIND}return {{ orders: 9{} }};", asked.turn)), &[]));
    let (project, trained) = iterate(&stubborn);
    assert_eq!((stubborn.asked(Role::Write).len(), &trained["replays"]), (4, &json!(false)));
    project.read("skills/job/draft.js").has("orders: 93");

    let (project, trained) = iterate(&models(|_| Say::call(json!({ "needs_judgement": "It takes taste." }))));
    trained["note"].as_str().unwrap().has("It takes taste.");
    project.read("skills/job/SKILL.md").has("extract tr").lacks("Birch");
}

#[test]
fn with_nothing_usable_from_the_outer_model_the_draft_is_tried() {
    let (project, trained) = iterate(&models(|_| Say::text("I would rather not.")));
    assert_eq!(trained["replays"], true, "{trained}");
    project.read("skills/job/skill.js").has("rows1.length");
}

#[test]
fn a_check_on_the_address_does_not_vouch_for_an_answer() {
    let provider = Provider::start(|asked| match (asked.role, asked.turn) {
        (Role::Inner, 0) => Say::run(["fill label=Search Birch --press-enter"]),
        (Role::Inner, _) => Say::answer(json!({ "names": ["Birch"] })),
        _ => Say::call(json!({ "pass": false, "reason": "The list has two rows." })),
    });
    let project = with_task(&provider, &task(&orders(), "checks:\n  - url: /find", "List the names."));
    project.run("evaluate --task job").exits(1).has("The list has two rows.");
    assert_eq!(provider.asked(Role::Judge)[0].body["model"], "claude-opus-5-5");
}

#[test]
fn a_list_whose_pages_overlap_is_an_error_but_a_pinned_row_counts_once() {
    let site = Site::start();
    let serve = |first: &str, second: &str| {
        let rows = |names: &str| {
            names.split(' ').map(|name| format!("<li><a href=/{name}>{name}</a> open")).collect::<String>()
        };
        site.page("/", &format!("<ul>{}</ul><a rel=next href=/more>Next</a>", rows(first)))
            .page("/more", &format!("<ul>{}</ul>", rows(second)));
    };
    serve("rules ash birch", "rules cedar elm");
    let project = with_job(&task(&site, "", "List the names."));
    certify(
        &project,
        "await page.open();\nreturn { names: (await page.extract('li', { name: 'a' })).map((row) => row.name) };",
    )
    .exits(0);
    assert_eq!(run(&project, &[])["output"]["names"], json!(["rules", "ash", "birch", "cedar", "elm"]));
    serve("ash birch cedar", "birch elm fir");
    ends(&run(&project, &[]), "failed", "repeats 1 row of earlier pages");
}
