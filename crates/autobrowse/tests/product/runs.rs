//! Runs controlled from another terminal, killed, filmed and pruned.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use autobrowse_testkit::{Asked, Output, Project, Provider, Role, Say, Site, Text, eventually};
use serde_json::{Value, json};

use crate::{
    training::{order, order_task, shop},
    with_task,
};

/// A project whose agent orders without accepting the terms, but only once the flag is raised.
fn waiting(site: &Site) -> (Project, Provider, Arc<AtomicBool>) {
    let go = Arc::new(AtomicBool::new(false));
    let flag = go.clone();
    let provider = Provider::start(move |asked| {
        eventually("the test lets the model answer", || flag.load(Ordering::SeqCst));
        match asked.role {
            Role::Inner if asked.latest.contains("Not run") => order(&Asked { turn: 0, ..asked.clone() }, false),
            Role::Inner => order(asked, false),
            _ => Say::no_edit(),
        }
    });
    (with_task(&provider, &order_task(site, "")), provider, go)
}

fn listed(project: &Project) -> Vec<Value> {
    project.run("runs list --json").exits(0).json()["runs"].as_array().unwrap().clone()
}

#[test]
fn a_paused_run_lends_its_browser_and_a_steered_pass_graduates_nothing() {
    let site = shop();
    let (project, provider, go) = waiting(&site);
    project.run("iterate --passes 1 --iterations 1 --detach").exits(0);
    eventually("the model is asked", || !provider.site.log().is_empty());
    assert_eq!(listed(&project)[0]["status"], "running");
    project.run("runs pause job").exits(0);
    go.store(true, Ordering::SeqCst);
    project.run("browse --run job check label=Terms").exits(0);
    project.run("browse --run job get value label=Item").exits(0).lacks("Lamp");
    project.run("runs steer job Mind the number").exits(0);
    project.run("runs show job").exits(0).has("is running");
    assert!(site.received("POST", "/order").is_empty());
    project.run("runs resume job").exits(0);

    eventually("the loop has ended", || {
        project.files("reports").iter().any(|(path, _)| path.extension().is_some_and(|end| end == "html"))
    });
    provider.asked(Role::Inner)[1].latest.has("Mind the number");
    let run = &listed(&project)[0];
    assert_eq!((&run["verdict"], &run["steered"]), (&json!("pass"), &json!(true)));
    assert!(!project.path("skills/job").exists());
    project.run("runs pause job").exits(1).has("not running");
}

#[test]
fn stop_ends_the_run_and_its_training() {
    let site = shop();
    let (project, provider, go) = waiting(&site);
    let training = project.start("iterate");
    eventually("the model is asked", || !provider.site.log().is_empty());
    project.run("runs stop job/1").exits(0);
    assert_ne!(training.wait().code, 0);
    go.store(true, Ordering::SeqCst);
    assert_eq!(listed(&project).iter().map(|run| &run["status"]).collect::<Vec<_>>(), ["cancelled"]);
    assert!(site.received("POST", "/order").is_empty());
}

#[test]
fn a_loop_killed_again_and_again_loses_nothing_and_goes_on() {
    let site = shop();
    let provider = Provider::start(|asked| match asked.role {
        Role::Inner => order(asked, asked.opening.contains("Tick Terms")),
        _ if asked.role != Role::Outer || asked.opening.contains("Tick Terms") => Say::no_edit(),
        _ => Say::append("Tick Terms."),
    });
    let project = with_task(&provider, &order_task(&site, ""));
    let mut finished = Vec::new();
    // Each kill comes after so many more requests to the site or the model, and so at another stage of the loop.
    for requests in [2, 5, 1, 2, 6, 5, 3] {
        let seen = || site.log().len() + provider.site.log().len();
        let (before, mut training) = (seen(), project.start("iterate"));
        eventually("the moment has come", || {
            seen() >= before + requests || training.child().try_wait().unwrap().is_some()
        });
        drop(training);
        assert!(finished.iter().all(|(path, content)| std::fs::read_to_string(path).is_ok_and(|now| now == *content)));
        let is_final = |path: &std::path::Path| {
            path.ends_with("result.json")
                || path.parent().unwrap().ends_with("history") && path.extension().is_some_and(|end| end == "md")
        };
        finished = project.files("").into_iter().filter(|(path, _)| is_final(path)).collect();
    }
    project.run("iterate").exits(0).has("graduated");
    assert_eq!(project.read("strategies/job/strategy.md").matches("Tick Terms").count(), 1);
    let runs = listed(&project);
    let interrupted = runs.iter().find(|run| run["status"] == "interrupted").expect("an interrupted run");
    assert_eq!(interrupted["verdict"], "error");
    let folder = interrupted["trace_dir"].as_str().unwrap();
    project.read(&format!("{folder}/summary.md")).has("interrupted");
    assert!(project.read_json(&format!("{folder}/trace.json")).is_array());
    eventually("no browser is left", || project.browser_processes().is_empty());
}

#[test]
fn a_video_is_made_from_stored_frames_and_pruning_keeps_the_figures() {
    let site = shop();
    let provider = Provider::start(|asked| order(asked, true));
    let project = with_task(&provider, &order_task(&site, ""));
    project.run("evaluate --task job --record").exits(0);
    project.run("evaluate --task job").exits(0);
    site.clear_log();
    project.run("runs video job/2 --out run.gif").exits(2).has("--record");
    for out in ["run.gif", "run.mp4"] {
        project.run(&format!("runs video job/1 --out {out} --redact 0,0,200,200")).exits(0);
        let brightness = |at: &str| {
            let crop = format!("format=gray,crop=8:8:{at},scale=1:1");
            let mut ffmpeg = project.program("ffmpeg");
            let frames = ffmpeg.args(["-v", "error", "-i", out, "-vf", &crop, "-f", "rawvideo", "-"]).output().unwrap();
            assert!(frames.stdout.len() > 1, "{:?}", Output::from(frames));
            frames.stdout.into_iter().max().unwrap()
        };
        assert!(brightness("20:20") < 30 && brightness("500:300") > 200);
    }
    assert!(site.log().is_empty());

    let report = project.run("report --json").json();
    project.run("runs prune --keep 0").exits(0).has("0 runs");
    project.run("runs prune --older-than 0 --keep 1 --dry-run").exits(0).has("1 run");
    assert!(project.path("traces/job/run-001/frames").exists());
    project.run("runs prune --older-than 0 --keep 1").exits(0);
    for gone in ["frames", "screenshots", "messages.json"] {
        assert!(!project.path(&format!("traces/job/run-001/{gone}")).exists());
    }
    assert!(project.path("traces/job/run-002/messages.json").exists());
    assert_eq!(project.run("report --json").json()["tasks"], report["tasks"]);
    project.run("report --format html").exits(0).has("click button=Order");
}
