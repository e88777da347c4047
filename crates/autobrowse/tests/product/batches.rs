//! Many rows through one skill.

use autobrowse_testkit::{Project, Reply, Text, eventually};
use serde_json::json;

use crate::replay::profile_skill;

pub fn numbered_rows(count: usize) -> String {
    (1..=count).fold("name\n".to_owned(), |file, row| format!("{file}n{row}\n"))
}

/// Each result as `row:status`, in the order of the rows.
fn statuses(project: &Project, out: &str) -> Vec<String> {
    let mut results = project.read_lines(out);
    results.sort_by_key(|result| result["row"].as_u64());
    results.iter().map(|result| format!("{}:{}", result["row"], result["status"].as_str().unwrap())).collect()
}

#[test]
fn rows_are_read_as_spreadsheets_save_them_and_stay_text() {
    let (project, site, _) = profile_skill();
    for (file, content) in [
        ("a.csv", "\u{feff}Export of names;\r\n;\r\n NAME ;\r\n007;\r\n\"Zoë; \"\"Z\"\"\";\r\n;\r\n=1+1;\r\n"),
        ("b.tsv", "Name\n007\n\"Zoë; \"\"Z\"\"\"\n=1+1"),
        ("c.jsonl", "{\"name\": \"007\"}\n\n{\"Name\": \"Zoë; \\\"Z\\\"\"}\r\n{\"name\": \"=1+1\"}\n"),
    ] {
        site.clear_log();
        project
            .write(file, content)
            .run(&format!("run job --inputs {file} --out {file}.csv --jobs 1"))
            .exits(0)
            .has("3 of 3 rows ok");
        assert_eq!(site.posted("/save", "name"), ["007", "Zoë; \"Z\"", "=1+1"]);
    }
    let mut results = csv::Reader::from_path(project.path("a.csv.csv")).unwrap();
    assert_eq!(
        results.headers().unwrap().iter().take(5).collect::<Vec<_>>(),
        ["row", "status", "writes", "inputs.name", "output.success"]
    );
    assert_eq!(
        results.records().nth(2).unwrap().unwrap().iter().take(5).collect::<Vec<_>>(),
        ["3", "ok", "POST /save", "'=1+1", "true"]
    );
    project.run("run job --inputs a.csv --out a.csv.csv --resume").exits(0).has("3 of 3 rows ok");
    assert_eq!(site.posted("/save", "name").len(), 3);
}

#[test]
fn a_bad_file_is_refused_whole_and_a_bad_row_alone() {
    let (project, site, _) = profile_skill();
    for (content, message) in [
        ("name,extra\na,b\n", "`extra` is not an input"),
        ("name\na\nb,c\n", "line 3 has 2 cells"),
        ("who\na\n", "no header row"),
        ("{\"name\": 1}\n{oops\n", "line 2"),
    ] {
        project.write("rows", content).run("run job --inputs rows --out out.jsonl").exits(2).has(message);
    }
    assert!(site.log().is_empty() && !project.path("out.jsonl").exists());
    project
        .write("rows", "{\"name\": 1.10}\n{\"name\": \"\"}\n{\"name\": 12345678901234567890123}\n")
        .run("run job --inputs rows --out out.jsonl --jobs 1")
        .exits(1);
    assert_eq!(statuses(&project, "out.jsonl"), ["1:ok", "2:failed", "3:ok"]);
    assert_eq!(site.posted("/save", "name"), ["1.10", "12345678901234567890123"]);
    project.run("run job --inputs rows --out out.jsonl").exits(2).has("holds results already");
}

#[test]
fn five_failures_in_a_row_stop_the_batch_and_resume_retries_those_that_sent_nothing() {
    let (project, site, _) = profile_skill();
    let form = "<h1>Profile</h1><form method=post action=/save><label for=name>Name</label><input id=name name=name><button id=save name=op value=save>Save</button></form>";
    site.reply("/", Reply::html("Down").status(503));
    let summary = project
        .write("rows.csv", numbered_rows(8))
        .run("run job --inputs rows.csv --out out.jsonl --jobs 1 --json")
        .exits(1)
        .json();
    assert_eq!(json!([summary["rows"], summary["failed"]]), json!([8, 5]));
    summary["stopped"].as_str().unwrap().has("5 rows failed in a row").has("HTTP 503");
    site.page("/", form);
    let started = std::time::Instant::now();
    project.run("run job --inputs rows.csv --out out.jsonl --resume --rate 5").exits(0);
    assert!(started.elapsed().as_millis() >= 1400, "eight rows at five a second");
    assert_eq!(statuses(&project, "out.jsonl"), (1..=8).map(|row| format!("{row}:ok")).collect::<Vec<_>>());
}

#[test]
fn after_a_kill_resume_finishes_the_rest_and_repeats_no_write() {
    let (project, site, _) = profile_skill();
    site.route("/save", |received| {
        Reply::html("<h1>Saved</h1>").after(if ["n5", "n6"].contains(&&*received.field("name")) { 600_000 } else { 0 })
    });
    let mut running =
        project.write("rows.csv", numbered_rows(10)).start("run job --inputs rows.csv --out out.jsonl --jobs 2");
    eventually("two rows are caught in their writes", || site.posted("/save", "name").len() == 6);
    running.signal("KILL");
    running.wait();

    project
        .write("rows.csv", numbered_rows(11))
        .run("run job --inputs rows.csv --out out.jsonl --resume")
        .exits(2)
        .has("has changed");
    project
        .write("rows.csv", numbered_rows(10))
        .run("run job --inputs rows.csv --out out.jsonl --resume")
        .exits(1)
        .has("8 of 10 rows ok, 0 failed, 2 in doubt");
    assert_eq!(statuses(&project, "out.jsonl")[3..7], ["4:ok", "5:in_doubt", "6:in_doubt", "7:ok"]);
    let mut written = site.posted("/save", "name");
    written.sort_by_key(|name| name[1..].parse::<u32>().unwrap());
    assert_eq!(written, numbered_rows(10).lines().skip(1).collect::<Vec<_>>());
}

#[test]
fn resume_of_a_format_one_batch_does_not_trust_failed_after_a_write() {
    let (project, site, _) = profile_skill();
    project.write("rows.csv", numbered_rows(2)).run("run job --inputs rows.csv --out out.jsonl").exits(0);
    let mut journal = project.read_lines("out.jsonl.journal");
    journal.iter_mut().for_each(|entry| entry["version"] = json!(1));
    let mut results = project.read_lines("out.jsonl");
    results.iter_mut().for_each(|result| result["status"] = json!("failed"));
    results[1]["writes"] = json!([]);
    project
        .write("out.jsonl.journal", format!("{}\n{}\n", journal[0], journal[1]))
        .write("out.jsonl", format!("{}\n{}\n", results[0], results[1]));
    site.clear_log();
    project.run("run job --inputs rows.csv --out out.jsonl --resume").exits(1);
    assert_eq!(site.posted("/save", "name"), ["n2"]);
}

#[test]
fn resume_refuses_results_that_a_spreadsheet_has_rewritten() {
    let (project, site, _) = profile_skill();
    project.write("rows.csv", numbered_rows(2));
    for (out, from, to) in [("out.csv", ",", ";"), ("out.jsonl", "\"row\":1", "row:1")] {
        let batch = format!("run job --inputs rows.csv --out {out} --jobs 1");
        project.run(&batch).exits(0);
        let edited = project.read(out).replace(from, to);
        project.write(out, &edited).run(&format!("{batch} --resume")).exits(2).has("would lose results");
        assert_eq!(project.read(out), edited);
    }
    assert_eq!(site.posted("/save", "name").len(), 4);
}

#[test]
fn an_imported_skill_repeats_no_write_after_a_kill() {
    let (project, site) = (
        crate::project(),
        autobrowse_testkit::Site::with("<form method=post action=/save><input name=name><button>Go</button></form>"),
    );
    site.reply("/save", Reply::html("Saved").after(3000));
    let steps = json!([
        { "action": "navigate_to_url", "url": site.url("/") },
        { "action": "type", "selector": "input", "input_key": "name" },
        { "action": "press_enter" },
    ]);
    project.write(
        "s.json",
        json!({ "name": "s", "description": "S.", "input": { "name": "string" }, "steps": steps }).to_string(),
    );
    let batch = project.write("rows.csv", numbered_rows(1)).start("run s.json --inputs rows.csv --out out.jsonl");
    eventually("the write is sent", || !site.posted("/save", "name").is_empty());
    drop(batch);
    project.run("run s.json --inputs rows.csv --out out.jsonl --resume").exits(1);
    assert_eq!((statuses(&project, "out.jsonl"), site.posted("/save", "name").len()), (vec!["1:in_doubt".into()], 1));
}
