//! Jobs on a real nats-server.

use std::collections::HashSet;

use autobrowse_testkit::{Output, Project, Provider, Reply, Role, Running, Say, Site, Text, eventually, free_port};
use serde_json::json;

use crate::{
    batches::numbered_rows,
    compiled,
    guards::{PASSWORD, assert_no_password, portal, portal_model, portal_task},
    lines, project,
    replay::profile_skill,
    scripted, success, task,
    training::{order, order_task, shop},
    with_task,
    writing_rows::FORM,
};

pub struct Nats {
    home: Project,
    port: u16,
    process: Option<Running>,
}

impl Nats {
    pub fn start(home: Project, options: &[&str]) -> Self {
        let mut nats = Self { home, port: free_port(), process: None };
        nats.restart(options);
        nats
    }

    fn restart(&mut self, options: &[&str]) {
        self.process = None;
        let mut command = self.home.program("nats-server");
        command
            .args(["-js", "-a", "127.0.0.1", "-sd", "store", "-l", "log", "-p", &self.port.to_string()])
            .args(options);
        self.process = Some(Running::start(&mut command));
        eventually("the server listens", || std::net::TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    pub fn be_down_for(&mut self, outage: std::time::Duration) {
        self.process = None;
        std::thread::sleep(outage);
        self.restart(&[]);
    }

    pub fn queue(&self) -> String {
        format!("--queue nats://127.0.0.1:{}", self.port)
    }

    /// A worker in a folder of its own, as on another machine.
    pub fn worker(&self, machine: Project, options: &str) -> (Running, Project) {
        (machine.start(&format!("worker {} {options}", self.queue())), machine)
    }
}

fn saved(site: &Site) -> usize {
    site.received("POST", "/save").len()
}

#[test]
fn five_hundred_rows_outlive_a_worker_the_server_and_the_coordinator() {
    let (coordinator, site, _) = profile_skill();
    let mut nats = Nats::start(project(), &[]);
    let mut workers = vec![(); 3].into_iter().map(|()| nats.worker(project(), "--jobs 2")).collect::<Vec<_>>();
    let batch = format!("run job --inputs rows.csv --out out.jsonl --jobs 12 {}", nats.queue());
    let first = coordinator.write("rows.csv", numbered_rows(500)).start(&batch);
    let reach = |rows: usize| eventually(&format!("{rows} rows are saved"), || saved(&site) >= rows);
    reach(60);
    workers.pop();
    reach(160);
    nats.restart(&[]);
    reach(260);
    drop(first);
    let resumed = coordinator.run(&format!("{batch} --resume"));

    let names = site.posted("/save", "name");
    let written: HashSet<_> = names.iter().map(String::as_str).collect();
    assert_eq!(written.len(), names.len(), "a row was written twice");
    let results = coordinator.read_lines("out.jsonl");
    let rows: HashSet<_> = results.iter().map(|result| result["row"].as_u64().unwrap()).collect();
    assert_eq!((results.len(), rows), (500, (1..=500).collect()), "{}", resumed.stderr);
    let (ok, others): (Vec<_>, Vec<_>) = results.iter().partition(|result| result["status"] == "ok");
    assert!(ok.iter().all(|result| written.contains(result["inputs"]["name"].as_str().unwrap())));
    // Only the two rows of the killed worker can have been caught between their claim and their result.
    assert!(others.len() <= 2 && others.iter().all(|result| result["status"] == "in_doubt"), "{others:?}");
}

#[test]
fn a_lost_write_is_in_doubt_a_deadly_job_is_given_up_and_term_drains() {
    let (coordinator, site, _) = profile_skill();
    let nats = Nats::start(project(), &[]);
    let run = |name: &str| coordinator.start(&format!("run job --input name={name} {}", nats.queue()));

    let mut withdrawn = run("withdrawn");
    let is_queued = || nats.home.files("store").iter().any(|(_, content)| content.contains("\"withdrawn\""));
    eventually("the job is in the queue", is_queued);
    withdrawn.signal("INT");
    withdrawn.wait().exits(130);

    site.reply("/save", Reply::html("<h1>Saved</h1>").after(1500));
    let (row, (mut worker, _machine)) = (run("drained"), nats.worker(project(), ""));
    eventually("the write is sent", || saved(&site) == 1);
    worker.signal("TERM");
    worker.wait().exits(0);
    row.wait().exits(0);

    let (row, worker) = (run("lost"), nats.worker(project(), ""));
    eventually("the write is sent", || saved(&site) == 2);
    drop(worker);
    let survivor = nats.worker(project(), "");
    assert_eq!(row.wait().exits(1).json()["status"], "in_doubt");
    assert_eq!(site.posted("/save", "name"), ["drained", "lost"]);
    drop(survivor);

    site.reply("/", Reply::html("").after(5000)).clear_log();
    let row = run("deadly");
    for tries in 1..=3 {
        let _worker = nats.worker(project(), "--jobs 1");
        eventually("the job has begun", || site.received("GET", "/").len() == tries);
    }
    let _worker = nats.worker(project(), "");
    row.wait().exits(1).has("given up after 3");
    assert_eq!(site.received("GET", "/").len(), 3);
}

#[test]
fn training_on_workers_leaves_the_same_workspace_and_needs_leave_to_run_commands() {
    let (site, nats) = (shop(), Nats::start(project(), &[]));
    let provider = Provider::start(|asked| match asked.role {
        Role::Inner => order(asked, asked.opening.contains("Tick Terms")),
        Role::Judge => Say::call(json!({ "pass": true, "reason": "It was ordered." })),
        _ if asked.opening.contains("Tick Terms") => Say::no_edit(),
        _ => Say::append("Tick Terms."),
    });
    let coordinator = with_task(&provider, &order_task(&site, "setup: cat files/note"));
    coordinator.write("tasks/job/files/note", "It travels with the task.");
    let wary = nats.worker(project().with_model(&provider), "");
    coordinator.run(&format!("evaluate --task job {}", nats.queue())).exits(2).has("--allow-commands");
    assert!(site.log().is_empty());
    drop(wary);

    let (_worker, machine) = nats.worker(project().with_model(&provider), "--allow-commands");
    let spent = coordinator.run(&format!("iterate --budget 0.001 {}", nats.queue()));
    assert_eq!(provider.asked(Role::Inner).len(), 1, "{spent:?}");
    let trained = coordinator.run(&format!("iterate --json {}", nats.queue())).exits(0).json();
    assert_eq!((&trained["tasks"][0]["graduated"], &trained["tasks"][0]["replays"]), (&json!(true), &json!(true)));
    coordinator.read("traces/job/latest/summary.md").has("click button=Order");
    assert!(!coordinator.files("traces/job/latest/screenshots").is_empty());
    let worker_folder = machine.path("../tmp").display().to_string();
    coordinator.files("traces").iter().for_each(|(_, content)| _ = content.lacks(&worker_folder));
    nats.home.files("store").iter().for_each(|(_, content)| _ = content.lacks(Provider::KEY));
}

#[test]
fn a_worker_certifies_against_the_record_and_sends_no_second_write() {
    let (site, nats) = (Site::with(FORM), Nats::start(project(), &[]));
    site.page("/save", "Saved");
    let provider = scripted(lines("fill label=Name {{name}}\nclick button=Save"), success);
    let _worker = nats.worker(project().with_model(&provider), "");
    let source = task(&site, "checks:\n  - text: Saved", "Save.\n\n## Inputs\n\n- Name: Robin");
    let coordinator = with_task(&provider, &source);
    // With no browser of its own, the coordinator can have made no trial.
    coordinator.configure("executable = \"/bin/false\"").run(&format!("iterate --passes 1 {}", nats.queue())).exits(0);
    assert_eq!(coordinator.read_json("skills/job/certificate.json")["trials"]["recorded"], 1);
    assert_eq!(site.posted("/save", "name"), ["Robin"]);
}

#[test]
fn tls_and_a_password_guard_the_queue_and_no_secret_crosses_it() {
    let (site, home) = (portal(Default::default()), project());
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost \
                   -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
    Output::from(home.program("openssl").args(request.split_whitespace()).output().unwrap()).exits(0);
    let certificate = home.path("cert.pem").display().to_string();
    let nats = Nats::start(
        home,
        &["--tls", "--tlscert", "cert.pem", "--tlskey", "key.pem", "--user", "crew", "--pass", "gate-81"],
    );
    let queue = |password: &str| format!("--queue tls://crew:{password}@localhost:{}", nats.port);
    let run = |password: &str| format!("run job --input user=robin --input order=B20 {}", queue(password));

    let mut coordinator = compiled(&portal_model(), &portal_task(&site));
    coordinator.run(&run("gate-81")).exits(3).lacks("gate-81");
    coordinator.set("NATS_CA", &certificate).run(&run("gate-82")).exits(3).lacks("gate-82");
    let mut machine = project();
    let _worker = machine
        .set("NATS_CA", &certificate)
        .set("AUTOBROWSE_PASSWORD", PASSWORD)
        .start(&format!("worker {}", queue("gate-81")));
    assert_eq!(coordinator.run(&run("gate-81")).exits(0).json()["output"]["state"], "shipped-3");
    coordinator.run(&format!("{} --input password=typed-here", run("gate-81"))).exits(2).lacks("typed-here");
    let stored = nats.home.files("store");
    assert!(stored.iter().any(|(_, content)| content.contains("B20")));
    stored.iter().for_each(|(_, content)| assert_no_password(content));
}

#[test]
fn a_worker_that_fails_after_a_write_leaves_the_run_in_doubt() {
    let (site, nats) =
        (Site::with("<form method=post action=/save><button>Save</button></form>"), Nats::start(project(), &[]));
    let provider = scripted(lines("click button=Save"), success);
    let (_worker, machine) = nats.worker(project().with_model(&provider), "");
    let scratch = machine.path("../tmp");
    // The job's folder becomes a file, so that its trace cannot be written.
    site.route("/save", move |_| {
        let folders = std::fs::read_dir(&scratch).unwrap().map(|entry| entry.unwrap().path());
        for folder in folders.filter(|path| path.to_string_lossy().contains("autobrowse-job-")).collect::<Vec<_>>() {
            std::fs::rename(&folder, scratch.join("moved")).and_then(|()| std::fs::write(&folder, "")).unwrap();
        }
        Reply::html("<h1>Saved</h1>")
    });
    let coordinator = with_task(&provider, &task(&site, "checks:\n  - text: Saved", "Save."));
    coordinator.run(&format!("evaluate --task job {}", nats.queue())).exits(3).has("in doubt");
    assert_eq!(saved(&site), 1);
}
