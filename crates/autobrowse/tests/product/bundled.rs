//! The bundled tasks, trained from their recordings, and what can be made of their skills.

use autobrowse_testkit::{Output, Project, Text};
use serde_json::{Value, json};

use crate::{checkout, node, project, shell_browser};

const NAMES: [&str; 4] = ["library-search", "report-pothole", "water-bill", "book-room"];
/// Inputs that no case of the tasks has.
const UNSEEN: [&[&str]; 4] = [
    &["words=Clocks"],
    &["street=Mill Road", "house_number=77", "size=Medium", "description=It's \"wide\" & deep", "email=a@example.net"],
    &["account_number=310022", "period=October 2026"],
    &["dates=2027-06-02, 2027-06-03, 2027-06-06", "people=15"],
];

pub fn trained(tasks: &str) -> Project {
    let mut project = project();
    project.set("AUTOBROWSE_PASSWORD", "otter-lantern-42").run("init").exits(0);
    project.run(&format!("iterate --tasks {tasks}")).exits(0).has("graduated (recorded)");
    project
}

fn replay(project: &Project, skill: &str, inputs: &[&str]) -> Value {
    let arguments: Vec<_> =
        ["run", skill].into_iter().chain(inputs.iter().flat_map(|input| ["--input", input])).collect();
    let result = project.run_with(&arguments).exits(0).json();
    assert_eq!((&result["status"], &result["model_calls"]), (&json!("ok"), &json!(0)));
    result
}

fn validate_skill(project: &Project, folder: &str) {
    Output::from(project.program("agentskills").args(["validate", folder]).output().unwrap()).exits(0);
}

#[test]
fn the_bundled_tasks_graduate_and_replay_with_inputs_they_never_saw() {
    let mut project = trained(&NAMES.join(","));
    let first = project.read_json("traces/report-pothole/run-001/result.json");
    assert_eq!((&first["verdict"], &first["source"]), (&json!("fail"), &json!("recorded")));
    project.read("strategies/report-pothole/strategy.md").has("Preferences");
    assert_eq!(project.run("iterate --task report-pothole --json").json()["tasks"][0]["runs"], 0);

    let results = [0, 1, 2, 3].map(|task| replay(&project, NAMES[task], UNSEEN[task]));
    let [books, booking, bill, rooms] = results.each_ref().map(|result| &result["output"]);
    let titles = books["books"].as_array().unwrap();
    assert!(!titles.is_empty() && books["total"] == titles.len());
    titles.iter().for_each(|book| _ = book["title"].as_str().unwrap().has("Clocks"));
    assert_eq!(booking["district"], "West");
    assert_eq!((&rooms["total"], &rooms["bookings"][0]["room"]), (&json!(88.9), &json!("Garden Room Annex")));
    assert_eq!(bill["file"], "bill-310022-october-2026.csv");
    project.read(results[2]["downloads"][0].as_str().unwrap()).has(&bill["amount"].to_string());

    // The scripts drive the site by other means, and must come to the same answers.
    let port = autobrowse_testkit::free_port();
    let _site = project.start(&format!("playground --port {port}"));
    autobrowse_testkit::eventually("the site is up", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let browser = shell_browser(&project);
    project.set("AUTOBROWSE_PLAYGROUND", format!("http://127.0.0.1:{port}")).set("CHROME_PATH", browser.display());
    std::fs::remove_dir_all(project.path("downloads")).unwrap();
    std::os::unix::fs::symlink(checkout("node_modules"), project.path("node_modules")).unwrap();
    for ((name, inputs), result) in NAMES.into_iter().zip(UNSEEN).zip(&results) {
        validate_skill(&project, &format!("skills/{name}"));
        node(
            &project,
            "schema.mjs",
            &[&checkout("docs/skill.schema.json").to_string_lossy(), &format!("skills/{name}/skill.json")],
        )
        .exits(0);
        project.run(&format!("export {name} --to playwright")).exits(0);
        let script = project
            .program("node")
            .arg(format!("{name}.mjs"))
            .args(inputs.iter().map(|input| format!("--{input}")))
            .output();
        assert_eq!(Output::from(script.unwrap()).exits(0).json(), result["output"]);
    }
}

#[test]
fn the_published_schema_is_the_current_one() {
    let published: Value = serde_json::from_slice(&std::fs::read(checkout("docs/skill.schema.json")).unwrap()).unwrap();
    assert!(published == autobrowse_core::skill::Skill::json_schema(), "run `cargo xtask schema`");
}

#[test]
fn an_exported_skill_works_from_any_folder_and_replaces_nothing_of_the_users() {
    let project = trained("library-search");
    project.write("../home/.agents/skills/library-search/SKILL.md", "mine");
    project.run("export library-search --to agents").exits(2).has("library-search");
    assert_eq!(project.read("../home/.agents/skills/library-search/SKILL.md"), "mine");

    (0..2).for_each(|_| _ = project.run("export library-search --to claude").exits(0));
    project.run("export autobrowse --to claude").exits(0);
    project.run("export report-pothole --to claude").exits(2).has("--draft");
    project.run("export report-pothole --to claude --draft").exits(0);
    for name in ["library-search", "autobrowse", "report-pothole"] {
        validate_skill(&project, &format!("../home/.claude/skills/{name}"));
    }
    let installed = project.read("../home/.claude/skills/library-search/SKILL.md");
    let command = installed.lines().find_map(|line| line.strip_prefix("autobrowse run ")).unwrap();
    assert_eq!(
        crate::project().run(&format!("run {}", command.replace("WORDS", "Rivers"))).exits(0).json()["output"]["total"],
        19
    );

    project.write("../home/.claude/skills/library-search/SKILL.md", installed + "My note.");
    project.run("export library-search --to claude").exits(2);
    project.read("../home/.claude/skills/library-search/SKILL.md").has("My note.");
}

#[test]
fn a_recording_that_no_longer_fits_fails_like_any_run() {
    let project = project();
    project.run("init").exits(0);
    project.browse("open {{playground}}/account").has("Sign in");
    let task = project.read("tasks/library-search/task.md");
    project.write("tasks/library-search/task.md", task.replace("}}/library", "}}/account"));
    let result = project.run("evaluate --task library-search --json").exits(1).json();
    assert_eq!((&result["verdict"], &result["source"]), (&json!("fail"), &json!("recorded")));
}
