//! The daemon behind `browse`.

use std::os::unix::fs::PermissionsExt;

use autobrowse_testkit::{Reply, Site, Text, eventually};

use crate::{opened, pages::kill, project};

#[test]
fn sessions_last_and_share_nothing() {
    let (project, site) = (project(), Site::start());
    site.route("/", |received| {
        Reply::html(format!("Cookie: [{}]", received.header("cookie")))
            .header("set-cookie", &format!("who={}", received.query))
    });
    project.run("browse status").exits(0).has("No daemon is running");
    project.refused("snapshot").has("browse open URL");
    let starting: Vec<_> =
        ["a", "b"].map(|name| project.start(&format!("browse open {}?{name} --session {name}", site.url("/")))).into();
    starting.into_iter().for_each(|started| drop(started.wait().exits(0)));
    project.run("browse reload --session a").has("[who=a]");
    project.run("browse --session b reload --local").has("[who=b]");
    assert_eq!(project.run("browse eval 6*7 --session a").stdout, "42\n");
    assert_eq!(project.run("browse status --json").json()["sessions"].as_array().unwrap().len(), 2);

    let socket = project.path(concat!("../run/autobrowse/daemon-", env!("CARGO_PKG_VERSION"), ".sock"));
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&socket), mode(socket.parent().unwrap())), (0o600, 0o700));

    project.run("browse stop --session a").has("Closed 1 session");
    project.run("browse get url --session b").exits(0);
    project.run("browse stop").exits(0);
    eventually("the daemon and its browser are gone", || !socket.exists() && project.browser_processes().is_empty());
}

#[test]
fn a_dead_browser_or_daemon_is_replaced() {
    let (project, site, _) = opened("Alive");
    let open = format!("open {}", site.url("/"));
    project.browser_processes().into_iter().for_each(kill);
    eventually("the daemon notices", || project.run("browse status").stdout.contains("lost"));
    project.run("browse snapshot").exits(3).has("has closed or crashed");
    project.browse(&open).has("Alive");

    kill(&project.run("browse status --json").json()["pid"]);
    eventually("the browser has left with its daemon", || project.browser_processes().is_empty());
    project.browse(&open).has("Alive");
}

#[test]
fn an_idle_daemon_leaves() {
    let (project, site) = (project(), Site::with("Hello"));
    project.configure("idle_seconds = 1").browse(&format!("open {}", site.url("/")));
    eventually("it has left", || project.browser_processes().is_empty());
    project.run("browse status").has("No daemon is running");
}

#[test]
fn what_is_not_a_command_is_refused() {
    let project = project();
    for (line, message) in [
        ("rm -rf", "is not a command"),
        ("open file:///etc/hosts", "only http and https"),
        ("fill @e1", "Write it as: fill TARGET TEXT"),
    ] {
        project.run_with(&["browse", line]).exits(2).has(message);
    }
}
