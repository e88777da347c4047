//! Batches of rows that write: shared pages, sessions, refusals and interruptions.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use autobrowse_testkit::{Project, Reply, Site, Text, eventually};

use crate::{batches::numbered_rows, project, task};

pub const FORM: &str =
    "<form method=post action=/save><input aria-label=Name name=name><button id=save>Save</button></form>";
const SIGN_IN_FORM: &str =
    "<form method=post action=/enter><input aria-label=Password type=password name=key><button>Enter</button></form>";
const SAVE: &str =
    r##"await page.fill("label=Name", inputs.name); await page.click("#save", { then: { text: "Saved" } });"##;
const SIGN_IN: &str = r#"await signIn(async () => {
    await page.open(); await page.fillSecret("label=Password", "password"); await page.click("button=Enter"); });"#;
const BATCH: &str = "run job --inputs rows.csv --out out.jsonl";

pub fn program(steps: &str) -> String {
    format!("export default async function ({{ inputs, page, url, signIn }}) {{\n{steps}\n}}\n")
}

/// A project whose task `job` takes a name, and has these steps as its certified program.
fn certified(site: &Site, steps: &str) -> Project {
    let password = if steps.contains("signIn") { "\n- Password:" } else { "" };
    let mut project = project();
    project
        .set("AUTOBROWSE_PASSWORD", "brass-lantern")
        .write("tasks/job/task.md", task(site, "", &format!("Save a name.\n\n## Inputs\n\n- Name: Robin{password}")))
        .write("skills/job/skill.js", program(steps))
        .run("certify job")
        .exits(0);
    site.clear_log();
    project
}

/// A site with [`FORM`], and a skill that sends it.
pub fn saving() -> (Project, Site) {
    let site = Site::with(FORM);
    site.page("/save", "Saved");
    (certified(&site, &format!("await page.open(); {SAVE}")), site)
}

/// A site whose first page is always its sign-in form. Each sign-in begins a new session.
fn with_sessions() -> Site {
    let (site, sessions) = (Site::with(SIGN_IN_FORM), Mutex::new(1..));
    site.route("/enter", move |_| {
        let cookie = format!("session={}", sessions.lock().unwrap().next().unwrap());
        Reply::redirect("/desk").header("set-cookie", &cookie)
    });
    site.route("/desk", |received| Reply::html(if received.header("cookie").is_empty() { SIGN_IN_FORM } else { FORM }));
    site.page("/save", "Saved");
    site
}

pub fn names(count: usize) -> Vec<String> {
    (1..=count).map(|row| format!("n{row}")).collect()
}

#[test]
fn rows_that_append_to_one_page_lose_no_line() {
    let (site, text) = (Site::start(), Arc::new(Mutex::new(String::new())));
    let (shown, stored) = (text.clone(), text.clone());
    site.route("/", move |_| {
        Reply::html(
            FORM.replace("<input", &format!("<input type=hidden name=old value='{}'><input", shown.lock().unwrap())),
        )
    });
    site.route("/save", move |received| {
        *stored.lock().unwrap() = format!("{} {}", received.field("old"), received.field("name"));
        Reply::html("Saved")
    });
    certified(&site, &format!("await page.open(); {SAVE}")).write("rows.csv", numbered_rows(6)).run(BATCH).exits(0);
    assert_eq!(*text.lock().unwrap(), " Robin n1 n2 n3 n4 n5 n6");
}

#[test]
fn jobs_do_not_meet_in_a_session_that_holds_the_open_record() {
    let site = with_sessions();
    let steps = format!(r#"{SIGN_IN} await page.open(url("/desk", {{ record: inputs.name }})); {SAVE}"#);
    certified(&site, &steps).write("rows.csv", numbered_rows(12)).run(&format!("{BATCH} --jobs 4")).exits(0);
    let log = site.log();
    for (at, save) in log.iter().enumerate().filter(|(_, received)| received.path == "/save") {
        let opened = log[..at].iter().rfind(|earlier| earlier.header("cookie") == save.header("cookie")).unwrap();
        assert_eq!(opened.field("record"), save.field("name"));
    }
    assert_eq!(site.posted("/save", "name").len(), 12);
    assert!((2..=4).contains(&site.received("POST", "/enter").len()), "one sign-in for each job");
}

#[test]
fn a_sign_in_form_that_always_shows_is_filled_once_for_all_rows() {
    let site = with_sessions();
    certified(&site, &format!("{SIGN_IN} {SAVE}")).write("rows.csv", numbered_rows(20)).run(BATCH).exits(0);
    assert_eq!((site.posted("/save", "name"), site.received("POST", "/enter").len()), (names(20), 1));
}

#[test]
fn resume_places_a_row_whose_page_sent_nothing() {
    let (project, site) = saving();
    site.page("/", &FORM.replace("<form", "<form onsubmit='return false'"));
    project.write("rows.csv", numbered_rows(1)).run(BATCH).exits(1).has("1 failed");
    site.page("/", FORM);
    project.run(&format!("{BATCH} --resume")).exits(0);
    assert_eq!(site.posted("/save", "name"), names(1));
}

#[test]
fn a_row_that_gets_429_pauses_the_batch_and_is_placed_by_resume() {
    let (project, site) = saving();
    let first_try = std::sync::OnceLock::new();
    site.route("/save", move |_| match first_try.get_or_init(Instant::now).elapsed() < Duration::from_secs(3) {
        true => Reply::html("Too many").status(429).header("retry-after", "3"),
        false => Reply::html("Saved"),
    });
    project.write("rows.csv", numbered_rows(3)).run(BATCH).exits(1).has("2 of 3 rows ok, 1 failed");
    project.run(&format!("{BATCH} --resume")).exits(0);
    assert_eq!(site.posted("/save", "name"), ["n1", "n2", "n3", "n1"]);
}

#[test]
fn the_first_ctrl_c_lets_writes_finish_and_begins_no_more() {
    let (project, site) = saving();
    site.reply("/save", Reply::html("Saved").after(3000));
    let mut running = project.write("rows.csv", numbered_rows(9)).start(&format!("{BATCH} --jobs 2"));
    eventually("two rows are writing", || site.posted("/save", "name").len() == 2);
    running.signal("INT");
    running.wait().exits(130).has("2 of 9 rows ok, 0 failed, 0 in doubt");
    assert_eq!(site.posted("/save", "name").len(), 2);
}

#[test]
fn a_run_removes_the_browser_profile_of_a_closed_terminal_and_no_other() {
    let (project, site) = saving();
    // A full browser leaves temporary files of its own there.
    let is_profile = |entry: &std::fs::DirEntry| entry.file_name().to_string_lossy().starts_with("autobrowse-");
    let profiles = || std::fs::read_dir(project.path("../tmp")).unwrap().flatten().filter(is_profile).count();
    let mut running = project.write("rows.csv", numbered_rows(500)).start(BATCH);
    eventually("a row is saved", || !site.posted("/save", "name").is_empty());
    let in_use = profiles();
    project.run("run job --input name=beside").exits(0);
    assert!(in_use > 0 && profiles() == in_use);
    running.signal("HUP");
    running.wait();
    eventually("its browser has ended", || project.browser_processes().is_empty());
    project.run("run job --input name=later").exits(0);
    assert_eq!(profiles(), 0);
}
