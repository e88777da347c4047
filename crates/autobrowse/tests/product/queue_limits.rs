//! What a queue must not cost: healthy rows in an outage, or more than the budget.

use std::time::Duration;

use autobrowse_testkit::{Reply, Role, Site, Text, eventually};

use crate::{
    batches::numbered_rows,
    fleet::Nats,
    lines, project, scripted, success, task, with_task,
    writing_rows::{FORM, names, saving},
};

#[test]
fn an_outage_of_ten_seconds_leaves_long_rows_ok() {
    let ((coordinator, site), mut nats) = (saving(), Nats::start(project(), &[]));
    // Each row goes on for longer after the outage than a lost worker is waited for.
    site.route("/save", |_| Reply::html("<script>setTimeout(() => location = '/wait', 0)</script>").after(12_000));
    site.reply("/wait", Reply::html("Saved").after(14_000));
    let _workers = [(); 3].map(|()| nats.worker(project(), "--jobs 2"));
    let batch = format!("run job --inputs rows.csv --out out.jsonl --jobs 3 {}", nats.queue());
    let running = coordinator.write("rows.csv", numbered_rows(3)).start(&batch);
    eventually("every row is writing", || site.posted("/save", "name").len() == 3);
    nats.be_down_for(Duration::from_secs(10));
    let ended = running.wait();
    coordinator.read("out.jsonl").lacks("in_doubt");
    ended.exits(0);
    let mut written = site.posted("/save", "name");
    written.sort();
    assert_eq!(written, names(3));
}

#[test]
fn a_row_that_comes_to_its_write_in_an_outage_waits_for_the_queue() {
    let ((coordinator, site), mut nats) = (saving(), Nats::start(project(), &[]));
    site.reply("/", Reply::html(FORM).after(1000));
    let _worker = nats.worker(project(), "");
    let running = coordinator.start(&format!("run job --input name=Kim {}", nats.queue()));
    eventually("the row has begun", || !site.log().is_empty());
    nats.be_down_for(Duration::from_secs(10));
    running.wait().exits(0);
    assert_eq!(site.posted("/save", "name"), ["Kim"]);
}

#[test]
fn workers_together_keep_within_one_call_of_the_budget() {
    let (site, nats) = (Site::with("<a href=/next>Next</a>"), Nats::start(project(), &[]));
    site.page("/next", "Arrived");
    let provider = scripted(lines("click link=Next"), success);
    let _workers = [(); 2].map(|()| nats.worker(project().with_model(&provider), "--jobs 2"));
    let coordinator = with_task(&provider, &task(&site, "checks:\n  - text: Arrived", "Go on."));
    let run_cost = coordinator.run("evaluate --task job --json").exits(0).json()["cost_usd"].as_f64().unwrap();
    // A run is two calls, so this pays for two and a half.
    coordinator.run(&format!("evaluate --task job --trials 5 --jobs 4 --budget {} {}", run_cost * 1.25, nats.queue()));
    assert_eq!(provider.asked(Role::Inner).len() - 2, 3);
}
