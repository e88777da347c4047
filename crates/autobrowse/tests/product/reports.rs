//! Reports, made from stored traces.

use autobrowse_testkit::{Output, Project, Provider, Reply, Role, Say, Site, Text};
use serde_json::json;

use crate::{
    project,
    training::{order, order_task, shop},
    with_task,
};

const HOSTILE: &str = "</script><img src=x onerror=report('ran')> | ]]> \u{1b}[31m & [a](b)";

/// A task that fails once and then graduates, with markup in all that its page and its models say.
fn trained() -> (Project, Provider) {
    let site = shop();
    let provider = Provider::start(|asked| match asked.role {
        Role::Inner if asked.turn > 0 && asked.latest.contains("Accept the terms") => {
            Say::answer(json!({ "success": false, "error_reasoning": HOSTILE }))
        }
        Role::Inner => order(asked, asked.opening.contains("Tick Terms")),
        Role::Outer if !asked.opening.contains("Tick Terms") => Say::call(
            json!({ "hypothesis": HOSTILE, "edits": [{ "old": "", "new": format!("Tick Terms. {HOSTILE}") }] }),
        ),
        _ => Say::no_edit(),
    });
    let project = with_task(&provider, &order_task(&site, "").replace("Lamp", "Lamp <b>&"));
    project.run("iterate").exits(0).lacks("\u{1b}[31m");
    project.run("evaluate --task job --no-strategy").exits(1);
    (project, provider)
}

#[test]
fn figures_add_up_survive_a_move_and_name_a_damaged_run() {
    let (project, provider) = trained();
    let report = project.run("report --json").exits(0).json();
    let job = &report["tasks"][0];
    assert_eq!((&job["runs"], &job["passes"], &job["fails"]), (&json!(5), &json!(3), &json!(2)));
    for (part, roles) in
        [("inner", &[Role::Inner][..]), ("outer", &[Role::Outer, Role::Write]), ("judge", &[Role::Judge])]
    {
        let calls = roles.iter().map(|role| provider.asked(*role).len() as u64).sum::<u64>();
        assert_eq!(job[part]["tokens"]["output"], calls * Provider::OUTPUT);
        assert_eq!(job[part]["tokens"]["cache_read"], calls * Provider::CACHE_READ);
    }
    let parts: f64 = ["inner", "outer", "judge"].iter().map(|part| job[part]["cost_usd"].as_f64().unwrap()).sum();
    assert!(parts > 0.0 && (parts - report["cost_usd"].as_f64().unwrap()).abs() < 1e-9);
    job["comparisons"].to_string().has("no strategy").has("too small");

    let elsewhere = crate::project();
    std::fs::rename(project.path("traces"), elsewhere.path("traces")).unwrap();
    assert_eq!(elsewhere.run("report --json").exits(0).json()["cost_usd"], report["cost_usd"]);
    elsewhere
        .write("traces/job/run-002/result.json", "{\"version\": 1, \"ta")
        .write("traces/job/run-002/events.jsonl", "\0\0");
    elsewhere.run("report").exits(0).has("run-002");
    assert_eq!(elsewhere.run("report --json").json()["tasks"][0]["runs"], 4);
}

#[test]
fn text_stays_text_in_every_format_and_the_viewer_opens_at_the_failure() {
    let (project, _) = trained();
    let markdown = project.run("report").exits(0);
    markdown.lacks("\u{1b}");
    let row = markdown.stdout.lines().find(|line| line.starts_with("| 1 |")).unwrap();
    assert_eq!(row.replace("\\|", "").matches('|').count(), 9, "{row}");
    row.replace("\\<", "").lacks("<img").lacks("[a](b)");

    project.run("report --out report.xml").exits(0);
    let count = "import xml.etree.ElementTree as tree\nroot = tree.parse('report.xml')\nprint(len(root.findall('.//testcase')), len(root.findall('.//failure')))";
    assert_eq!(Output::from(project.program("python3").args(["-c", count]).output().unwrap()).exits(0).stdout, "5 2\n");

    project.run("report --out report.html").exits(0);
    let site = Site::start();
    site.reply("/", Reply::of("text/html", project.read("report.html")));
    let viewer = self::project();
    viewer.browse(&format!("open {}", site.url("/"))).has("1 of 1");
    viewer
        .browse("click link=job")
        .has("Turns by run")
        .has("Cost by run")
        .has("Certificate")
        .has("</script><img src=x onerror=");
    viewer.browse("click link=\"Run 1\"");
    viewer.browse("get text \"details[open]\"").has("click button=Order").has("422").has("Rejected order");
    viewer
        .browse(
            "eval document.images.length > 0 && [...document.images].every((image) => image.src.startsWith('data:'))",
        )
        .has("true");
    viewer.browse("press ArrowRight").has("Run 2");
    viewer.browse("viewport 390 800");
    for place in ["", "job", "job/1"] {
        viewer.browse(&format!("open {}#{place}", site.url("/")));
        viewer.browse("eval document.documentElement.scrollWidth <= innerWidth").has("true");
    }
    assert!(site.log().iter().all(|received| received.path == "/"), "{:?}", site.log());
}
