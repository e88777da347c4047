//! What a newcomer meets: the manual's commands, help, files as people save them, and an earlier release's workspace.

use autobrowse_testkit::{Output, Project, Text};
use serde_json::json;

use crate::{BINARY, checkout, project};

/// Runs the `sh` blocks of a page in order, in one empty folder. Those that build or install are for a checkout.
fn follow(page: &str) {
    let text = std::fs::read_to_string(checkout(page)).unwrap();
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split_once("\n```\n")?.0));
    let script = blocks.filter(|block| !block.starts_with("cargo ")).collect::<Vec<_>>().join("\n");
    script.has("autobrowse run");
    let mut project = project();
    let folder = std::path::Path::new(BINARY).parent().unwrap().display();
    project.set("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    Output::from(project.program("bash").args(["-exc", &script]).output().unwrap()).exits(0);
}

#[test]
fn the_readmes_commands_work() {
    follow("README.md");
}

#[test]
fn the_tutorials_commands_work() {
    follow("docs/tutorial.md");
}

#[test]
fn every_help_has_an_example_and_completions_load() {
    fn check(project: &Project, command: &str) -> usize {
        let help = project.run(&format!("{command} --help")).exits(0).stdout;
        help.has("Example").has("\n  ");
        let listed = help.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
        let names = listed.lines().filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        1 + names.map(|name| check(project, &format!("{command} {name}"))).sum::<usize>()
    }
    let project = project();
    assert!(check(&project, "") > 25);
    project.write("completions", project.run("completions bash").exits(0).stdout);
    let complete = "source ./completions; COMP_WORDS=(autobrowse ite); COMP_CWORD=1; _autobrowse autobrowse ite autobrowse; echo $COMPREPLY";
    assert_eq!(Output::from(project.program("bash").args(["-c", complete]).output().unwrap()).stdout, "iterate\n");
}

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

/// A copy of a workspace that a release stored in this format version.
fn stored_as(version: u32) -> Project {
    let project = project();
    let fixture = checkout(&format!("crates/autobrowse/tests/workspace-v{version}/."));
    Output::from(project.program("cp").arg("-R").arg(fixture).arg(".").output().unwrap()).exits(0);
    project
}

#[test]
fn a_workspace_of_format_one_opens_whole() {
    let project = stored_as(1);
    let report = project.run("report --json").exits(0).json();
    let task = &report["tasks"][0];
    assert_eq!((&task["runs"], &task["graduated"], &task["certified"]), (&json!(3), &json!(true), &json!(true)));
    assert_eq!((task["strategies"].as_array().unwrap().len(), &report["damaged"]), (1, &json!([])));
    project.run("report --format html").exits(0).has("click button=Search");
    assert_eq!(project.run("run library-search --input words=Bees").exits(0).json()["output"]["total"], 5);
    assert_eq!(project.run("evaluate --task library-search --json").exits(0).json()["run"], 4);
}

#[test]
fn a_workspace_of_format_two_opens_whole_and_its_runs_still_certify() {
    let project = stored_as(2);
    let report = project.run("report --json").exits(0).json();
    let task = &report["tasks"][0];
    assert_eq!((&task["runs"], &task["certified"], &report["damaged"]), (&json!(4), &json!(true), &json!([])));
    assert_eq!(project.run("run library-search --input words=Bees").exits(0).json()["output"]["total"], 5);
    assert_eq!(project.run("certify library-search --json").exits(0).json()["trials"]["recorded"], 2);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let project = stored_as(1);
    for (file, command, code) in [
        ("traces/library-search/run-001/result.json", "runs show library-search/1", 2),
        ("skills/library-search/skill.json", "run library-search --input words=Bees", 2),
    ] {
        let mut stored = project.read_json(file);
        stored["version"] = json!(99);
        project
            .write(file, stored.to_string())
            .run(command)
            .exits(code)
            .has("version 99")
            .has(file.rsplit('/').next().unwrap());
        assert_eq!(project.read_json(file), stored);
    }
}

#[test]
fn files_saved_on_windows_read_like_clean_ones() {
    let project = stored_as(1);
    project.write(".env", "# Mine\nexport AUTOBROWSE_NOTE=\"é\"\n");
    for file in [
        ".env",
        "autobrowse.toml",
        "tasks/library-search/task.md",
        "skills/library-search/skill.json",
        "strategies/library-search/strategy.md",
    ] {
        project.write(file, as_windows_saves(&project.read(file)));
    }
    assert_eq!(project.run("run library-search --input Words=Bees").exits(0).json()["output"]["total"], 5);
    assert_eq!(project.run("evaluate --task library-search --json").exits(0).json()["turns"], 2);
    assert_eq!(project.run("report --json").json()["tasks"][0]["certified"], true);
}

#[test]
fn bad_files_and_names_are_refused_with_their_cause() {
    let project = project();
    for name in ["../outside", "/tmp/outside", "a/b", "..", ".hidden"] {
        project.run(&format!("new {name} --url https://example.com --goal Go")).exits(2);
        project.run(&format!("evaluate --task {name}")).exits(2);
    }
    assert_eq!(project.files("../").len(), 1);
    let utf16: Vec<u8> = "\u{feff}# Task".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let nested = format!("# Task\nGo.\n## Output\n```json\n{{\"a\": {}\n```", "[".repeat(50_000));
    let yaml = format!("---\ncases: {}\n---\n# Task\nGo.", "[".repeat(50_000));
    for (content, cause) in
        [(utf16, "UTF-8"), (vec![b'a'; 300_000], "256"), (nested.into(), "Output"), (yaml.into(), "task.md")]
    {
        project.write("tasks/job/task.md", content).run("evaluate --task job").exits(2).has(cause);
    }
    for code in ["checks:\n  - js: title != '{{First name}}'", "setup: echo {{first_name}}"] {
        project.write("tasks/job/task.md", format!("---\n{code}\n---\n# Task\nGo.\n## Inputs\n- First name: Ann"));
        project.run("evaluate --task job").exits(2).has("inputs.first_name");
    }
    project.write("deep.json", "{\"steps\":".repeat(50_000)).run("run deep.json").exits(2).has("deep.json");
    project.write(".env", "A=1\nnot a setting secret-9\n").run("report").exits(2).has(".env").lacks("secret-9");
    project.write(".env", "").configure("headless = true").run("report").exits(2).has("headless").has("line 3");
}
