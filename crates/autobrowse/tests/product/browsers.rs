//! Where the browser comes from: a download, the user's own Chrome, or a cloud service.

use std::sync::atomic::{AtomicBool, Ordering};

use autobrowse_testkit::{
    LOOPBACK_ONLY, Output, Project, Provider, Received, Reply, Running, Say, Site, Text, eventually,
};
use serde_json::{Value, json};

use crate::{lines, project, replay::profile_skill, scripted, shell_browser, success, task, with_task};

const KEY: &str = "cloud-key-77";

/// A full browser that listens for DevTools, as a user's would. Returns it with its WebSocket address.
fn listening_browser(project: &Project, page: &str) -> (Running, String) {
    let profile = project.path("../home/.config/chromium");
    let program = which::which("chromium").or_else(|_| which::which("google-chrome-stable")).unwrap();
    let flags =
        ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--remote-debugging-port=0", "--log-level=3"];
    let mut command = project.program(program);
    command.args(flags).args(LOOPBACK_ONLY).arg(format!("--user-data-dir={}", profile.display())).arg(page);
    let browser = Running::start(&mut command);
    let address = || {
        std::fs::read_to_string(profile.join("DevToolsActivePort"))
            .ok()?
            .split_once('\n')
            .map(|(port, path)| format!("ws://127.0.0.1:{port}{path}"))
    };
    eventually("the browser listens", || address().is_some());
    (browser, address().unwrap())
}

fn open_pages(project: &Project, address: &str) -> Vec<String> {
    let list = format!("http://{}/json/list", address.split('/').nth(2).unwrap());
    let fetched = project
        .program("node")
        .args(["-e", "fetch(process.argv[1]).then((reply) => reply.text()).then(console.log)", &list])
        .output();
    let targets = Output::from(fetched.unwrap()).exits(0).json();
    let pages = targets.as_array().unwrap().iter().filter(|target| target["type"] == "page");
    pages.map(|page| page["url"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_missing_browser_is_downloaded_once() {
    let (mut project, site, mirror) = (project(), Site::with("<h1>Arrived</h1>"), Site::start());
    let pack = "import sys, zipfile\nwith zipfile.ZipFile('chrome.zip', 'w') as archive: archive.write(sys.argv[1], 'chrome-linux/chrome')";
    Output::from(project.program("python3").args(["-c", pack]).arg(shell_browser(&project)).output().unwrap()).exits(0);
    project.configure(&format!("download_host = {:?}", mirror.url("")));
    project.set("PATH", "/no/programs").unset("CHROME_PATH");
    let open = format!("browse open {}", site.url("/"));
    project.run(&open).exits(3).has("download");

    let archive = std::fs::read(project.path("chrome.zip")).unwrap();
    mirror.reply("/chromium-browser-snapshots/*", Reply::of("application/zip", archive)).clear_log();
    for _ in 0..2 {
        project.run(&open).exits(0).has("Arrived");
        project.browse("stop");
    }
    assert_eq!(mirror.log().len(), 1);
}

#[test]
fn the_users_chrome_lends_its_sign_in_and_keeps_its_tabs() {
    let (project, site, _) = profile_skill();
    project.run("run job --input name=Kim --attach").exits(3).has("remote-debugging");
    site.reply("/mine", Reply::html("<script>report('ready')</script>").header("set-cookie", "session=theirs"));
    let (_browser, address) = listening_browser(&project, &site.url("/mine"));
    eventually("their tab has loaded", || !site.reports().is_empty());
    project.write("rows.csv", "name\nA\nB\nC\n");
    project.run("run job --inputs rows.csv --out out.jsonl --attach").exits(0);
    project.run(&format!("run job --input name=D --cdp {address}")).exits(0);
    let port = address.split([':', '/']).nth(4).unwrap();
    project.run(&format!("run job --input name=E --cdp http://127.0.0.1:{port}")).exits(0);

    let saves = site.received("POST", "/save");
    assert_eq!(saves.iter().map(|save| save.header("cookie")).collect::<Vec<_>>(), ["session=theirs"; 5]);
    assert_eq!(site.received("GET", "/mine").len(), 1);
    eventually("only their tab is left", || open_pages(&project, &address) == [site.url("/mine")]);
    project.write("../home/.local/share/autobrowse/profiles/work.json", json!({ "version": 1, "state": { "cookies": [{ "name": "session", "value": "saved", "domain": "127.0.0.1", "path": "/" }], "origins": {} } }).to_string());
    for (profile, cookie) in [("--profile work", "session=saved"), ("", "session=theirs")] {
        project.run(&format!("run job --input name=G --attach {profile}")).exits(0);
        assert_eq!(site.received("POST", "/save").pop().unwrap().header("cookie"), cookie);
    }
    let closed = autobrowse_testkit::free_port();
    project.run(&format!("run job --input name=F --cdp ws://127.0.0.1:{closed}/?apiKey={KEY}")).exits(3).lacks(KEY);
}

/// Both services' REST calls. It is busy at first, and then hands out the browser at `address`.
fn cloud(project: &mut Project, address: &str) -> Site {
    let (site, was_busy, address) = (Site::start(), AtomicBool::new(false), format!("{address}?signingKey=sign-55"));
    let refusal = |status, message: &str| Reply::json(&json!({ "message": message })).status(status);
    site.route("/*", move |received| {
        let is_browserbase = received.path.starts_with("/v1/");
        let body = serde_json::from_str::<Value>(&received.body).unwrap_or_default();
        let timeouts = if is_browserbase { 60..=21600 } else { 1..=240 };
        match (&*received.method, &*received.path) {
            _ if received.header(if is_browserbase { "x-bb-api-key" } else { "x-browser-use-api-key" }) != KEY => {
                refusal(401, "Unauthorized")
            }
            ("POST", "/v1/sessions" | "/browsers") if !was_busy.swap(true, Ordering::SeqCst) => {
                refusal(429, "Too many").header("retry-after", "0")
            }
            ("POST", "/v1/sessions" | "/browsers")
                if body["timeout"].as_u64().is_none_or(|timeout| timeouts.contains(&timeout)) =>
            {
                Reply::json(&json!({ "id": "s1", if is_browserbase { "connectUrl" } else { "cdpUrl" }: address }))
            }
            ("POST", "/v1/sessions/s1") if body["status"] == "REQUEST_RELEASE" => Reply::json(&json!({})),
            ("PATCH", "/browsers/s1") if body["action"] == "stop" => Reply::json(&json!({})),
            ("POST", "/v1/contexts" | "/profiles") => Reply::json(&json!({ "id": "p1" })),
            _ => refusal(400, "Bad request"),
        }
    });
    for service in ["BROWSERBASE", "BROWSER_USE"] {
        project.set(&format!("{service}_API_KEY"), KEY).set(&format!("{service}_BASE_URL"), site.url(""));
    }
    site
}

fn calls(cloud: &Site) -> String {
    let calls: Vec<_> = cloud.log().iter().map(|Received { method, path, .. }| format!("{method} {path}")).collect();
    cloud.clear_log();
    calls.join(", ")
}

#[test]
fn a_rented_browser_is_always_given_back() {
    let (mut project, site, _) = profile_skill();
    let (_browser, address) = listening_browser(&project, "about:blank");
    let cloud = cloud(&mut project, &address);
    project.run("run job --input name=Kim --env remote").exits(0);
    assert_eq!(calls(&cloud), "POST /v1/sessions, POST /v1/sessions, POST /v1/sessions/s1");
    project.run("run job --input name=Lee --env browser-use").exits(0);
    assert_eq!(cloud.log()[0].json().get("proxyCountryCode"), Some(&Value::Null));
    assert_eq!(calls(&cloud), "POST /browsers, PATCH /browsers/s1");
    assert_eq!(site.posted("/save", "name"), ["Kim", "Lee"]);

    site.reply("/", Reply::html("Down").status(500));
    project.run("run job --input name=Max --env browserbase").exits(1);
    assert_eq!(calls(&cloud), "POST /v1/sessions, POST /v1/sessions/s1");

    let provider = Provider::start(|_| Say::Raw(Reply::html("").after(60_000)));
    let mut project = project.with_model(&provider);
    let mut running = project.start("evaluate --task job --env browser-use");
    eventually("the model is asked", || !provider.site.log().is_empty());
    running.signal("INT");
    running.wait().exits(130);
    assert_eq!(calls(&cloud), "POST /browsers, PATCH /browsers/s1");

    project
        .set("BROWSERBASE_API_KEY", "wrong")
        .run("run job --input name=Kim --env remote")
        .exits(3)
        .has("Check the API key");
    project.files("").iter().for_each(|(_, content)| _ = content.lacks(KEY).lacks("sign-55"));
}

#[test]
fn a_cloud_profile_is_made_at_login_and_used_by_later_runs() {
    let (mut project, site, _) = profile_skill();
    let (_browser, address) = listening_browser(&project, "about:blank");
    let cloud = cloud(&mut project, &address);
    let mut login = project.command(&["login", &site.url("/"), "--profile", "work", "--env", "browserbase"]);
    let mut login = Running::start(login.stdin(std::process::Stdio::piped()));
    eventually("the page is open", || !site.log().is_empty());
    std::io::Write::write_all(login.child().stdin.as_mut().unwrap(), b"\n").unwrap();
    login.wait().exits(0);
    project.run("run job --input name=Kim --env browserbase --profile work").exits(0);
    let contexts: Vec<_> = cloud
        .received("POST", "/v1/sessions")
        .iter()
        .map(|made| made.json()["browserSettings"]["context"].take())
        .collect();
    assert_eq!(contexts[1..], [json!({ "id": "p1", "persist": true }), json!({ "id": "p1", "persist": false })]);
}

#[test]
fn files_do_not_pretend_to_cross_to_a_rented_browser() {
    let site = Site::with("<input type=file aria-label=File><a href=/file download>Get</a>");
    site.reply("/file", Reply::of("text/csv", "a,b"));
    for command in ["upload label=File files/a.txt", "click link=Get"] {
        let provider = scripted(lines(command), success);
        let mut project = with_task(&provider, &task(&site, "checks:\n  - text: never", "Move a file."));
        let (_browser, address) = listening_browser(&project, "about:blank");
        let _cloud = cloud(&mut project, &address);
        project.write("tasks/job/files/a.txt", "a").run("evaluate --task job --env remote").exits(1);
        provider.asked(autobrowse_testkit::Role::Inner)[1].latest.has("another machine").lacks("Downloaded");
    }
}
