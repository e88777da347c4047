//! Certified programs: the right result for new inputs and changed pages, or a stop. Never a wrong success.

use autobrowse_testkit::{Project, Provider, Reply, Role, Say, Site, Text};
use serde_json::{Value, json};

use crate::{compiled, graduate, lines, pages::nested_site, scripted, success, task};

pub const SAVED: &str = "checks:\n  - text: Saved";
pub const NAME: &str = "Save the name.\n\n## Inputs\n\n- Name: Robin\n\n## Output\n\n{ \"success\": true }";
pub const FIELD: &str = "<label for=name>Name</label><input id=name name=name>";
pub const SAVE: &str = "<button id=save name=op value=save>Save</button>";
const DELETE: &str = "<button id=delete name=op value=delete>Delete</button>";

pub fn form(inside: &str) -> String {
    format!("<h1>Profile</h1><form method=post action=/save>{inside}</form>")
}

pub fn profile_skill() -> (Project, Site, Provider) {
    let site = Site::with(&form(&[FIELD, SAVE, DELETE].concat()));
    site.page("/save", "<h1>Saved</h1>");
    let provider = scripted(lines("fill label=Name {{name}}\nclick button=Save"), success);
    let project = compiled(&provider, &task(&site, SAVED, NAME));
    site.clear_log();
    (project, site, provider)
}

#[track_caller]
pub fn run(project: &Project, inputs: &[&str]) -> Value {
    let arguments: Vec<_> =
        ["run", "job"].into_iter().chain(inputs.iter().flat_map(|input| ["--input", input])).collect();
    let printed = project.run_with(&arguments);
    let result = printed.json();
    assert_eq!((printed.code == 0, &result["model_calls"]), (result["status"] == "ok", &json!(0)), "{result}");
    result
}

#[track_caller]
pub fn ends(result: &Value, status: &str, reason: &str) {
    assert_eq!(result["status"], status, "{result}");
    result["reason"].as_str().unwrap_or_default().has(reason);
}

#[test]
fn changed_markup_gets_the_right_control_or_a_stop() {
    let (project, site, _) = profile_skill();
    let swapped = [SAVE.replace("id=save", "id=delete"), DELETE.replace("id=delete", "id=save")].concat();
    for (page, is_saved) in [
        (
            form(
                "<div class=x9><div><button class=k1 name=op value=delete>Delete</button></div><span><button id=q7 name=op value=save>Save</button></span></div><p><label>Name <input id=z name=name></label>",
            ),
            true,
        ),
        (form(&[FIELD, &swapped].concat()), true),
        (
            format!("<form method=post action=/other><button>Save</button></form>{}", form(&[FIELD, SAVE].concat())),
            true,
        ),
        (form(&[FIELD, "<button name=op value=draft>Save</button>", SAVE].concat()), true),
        (form(&[FIELD, &DELETE.replace("id=delete", "id=save")].concat()), false),
        (form(&[FIELD, "<button id=save name=op value=archive>Save and archive</button>"].concat()), false),
        (format!("<form method=post action=/other>{SAVE}</form>{}", form(FIELD)), false),
        (form(&["<label for=name>Nickname</label><input id=name name=nick>", SAVE].concat()), false),
    ] {
        site.page("/", &page).clear_log();
        ends(&run(&project, &["name=Kim"]), if is_saved { "ok" } else { "failed" }, "");
        let sent: Vec<_> = site
            .log()
            .into_iter()
            .filter(|received| received.method == "POST")
            .map(|post| format!("{} {} {}", post.path, post.field("op"), post.field("name")))
            .collect();
        assert_eq!(sent, if is_saved { vec!["/save save Kim"] } else { vec![] }, "{page}");
    }
}

#[test]
fn a_reworded_label_is_healed_and_saved_only_after_it_held() {
    let (project, site, _) = profile_skill();
    let original = project.read("skills/job/skill.json");
    site.page(
        "/",
        &form(&[&FIELD.replace(">Name", ">Full name"), &SAVE.replace(">Save", ">Keep changes"), DELETE].concat()),
    );
    project.run("verify").exits(1).has("drifted").has("is now textbox \"Full name\"");
    site.page("/save", "<h1>Hmm</h1>");
    ends(&run(&project, &["name=Kim"]), "in_doubt", "`text: Saved` does not hold");
    assert_eq!(project.read("skills/job/skill.json"), original);

    site.page("/save", "<h1>Saved</h1>");
    assert_eq!(
        [run(&project, &["name=Kim"]), run(&project, &["name=Kim"])].map(|result| result["healed"] == true),
        [true, false]
    );
    assert_eq!(project.files("skills/job/history")[0].1, original);
    project.run("doctor").has("uncertified");
    project.run("verify job").exits(0);
    project.run("doctor").lacks("uncertified");
}

#[test]
fn with_heal_a_model_picks_the_step_or_takes_over_but_never_after_a_write() {
    let site = Site::with("<a href=/form>Edit profile</a> <a href=/help>Help</a>");
    site.page("/form", &form(&[FIELD, SAVE].concat())).page("/save", "<h1>Saved</h1>");
    let provider = Provider::start(|asked| match (asked.role, asked.turn) {
        (Role::Heal, _) => Say::call(json!({ "number": u8::from(asked.opening.contains("1. link \"Settings\"")) })),
        (Role::Inner, 0) if asked.opening.contains("Go on from there") => {
            Say::run(["click button=Unlock", "fill label=Name Kim", "click button=Save"])
        }
        (Role::Inner, 0) => Say::run(["click link=Edit profile", "fill label=Name Robin", "click button=Save"]),
        (Role::Inner, _) => Say::answer(success(asked)),
        _ => Say::no_edit(),
    });
    let mut project = compiled(&provider, &task(&site, SAVED, NAME));
    site.page("/", "<a href=/go>Settings</a> <a href=/help>Help</a>")
        .reply("/go", Reply::redirect("/form"))
        .clear_log();
    ends(&run(&project, &["name=Kim"]), "failed", "it is not on the page");
    project.run("run job --input name=Kim --heal").exits(2).has("needs a model");

    project.set("ANTHROPIC_API_KEY", Provider::KEY);
    let healed = |project: &Project| {
        let result = project.run("run job --input name=Kim --heal").json();
        json!([result["status"], result["healed"], result["model_calls"]])
    };
    assert_eq!([healed(&project), healed(&project)], [json!(["ok", true, 1]), json!(["ok", false, 0])]);
    site.page(
        "/form",
        &format!(
            "<button onclick='box.hidden = false'>Unlock</button><div id=box hidden>{}</div>",
            form(&[FIELD, SAVE].concat())
        ),
    );
    assert_eq!(healed(&project), json!(["ok", true, 2]));
    site.page("/form", &form(&[FIELD, SAVE].concat())).page("/save", "Something else");
    assert_eq!(healed(&project), json!(["in_doubt", false, 0]));
    assert_eq!(site.posted("/save", "name"), ["Kim"; 4]);
}

#[test]
fn each_next_is_clicked_once_on_its_own_page() {
    let page = |delay: u32| {
        format!(
            "<h1 id=title>Start</h1><button>Next</button><script>let step = 0; document.querySelector('button').onclick = () => {{ report(title.textContent);\
             setTimeout(() => title.textContent = ['Confirm', 'Saved'][step++], {delay}); }}</script>"
        )
    };
    let site = Site::with(&page(0));
    let project =
        compiled(&scripted(lines("click button=Next\nclick button=Next"), success), &task(&site, SAVED, "Go through."));
    site.page("/", &page(1500)).clear_log();
    ends(&run(&project, &[]), "ok", "");
    assert_eq!(site.reports(), ["Start", "Confirm"]);
}

#[test]
fn an_input_is_replaced_wherever_it_was_used() {
    let new = "R&D \"x\" y";
    let site = Site::with("Home");
    site.route("/teams/*", move |_| {
        let names = ["Sales", &new.replace('&', "&amp;"), "Support"];
        let rows = names.iter().enumerate().map(|(id, name)| format!("<tr><td>{name}<td><button name=row value={id}>Pick</button>")).collect::<String>();
        Reply::html(format!("<form method=post action=/save><input name=note aria-label=Note><select name=team aria-label=Team><option>-<option>{}</select><table>{rows}</table></form>", names.join("<option>")))
    });
    site.page("/save", "<h1>Saved</h1>");
    let commands = format!(
        "open {}\nfill label=Note For {{{{team}}}}\nselect label=Team {{{{team}}}}\nclick row={{{{team}}}} >> button=Pick",
        site.url("/teams/{{team}}?filter={{team}}")
    );
    let project = compiled(
        &scripted(lines(&commands), success),
        &task(&site, SAVED, "Pick the team, with a note for it.\n\n## Inputs\n\n- Team: Sales"),
    );
    project.files("skills/job").iter().for_each(|(_, text)| _ = text.lacks("Sales"));
    site.clear_log();
    ends(&run(&project, &[&format!("team={new}")]), "ok", "");
    let log = site.log();
    assert_eq!((log[1].path.as_str(), log[1].field("filter").as_str()), ("/teams/R%26D%20%22x%22%20y", new));
    assert_eq!(["note", "team", "row"].map(|name| log[2].field(name)), [&format!("For {new}"), new, "1"]);
}

#[test]
fn equal_and_trivial_values_are_not_mixed_up() {
    let fields = ["Billing city", "Shipping city", "Quantity", "Floor"]
        .map(|label| format!("<input name='{label}' aria-label='{label}'>"))
        .concat();
    let site = Site::with(&form(&(fields + SAVE)));
    site.page("/save", "<h1>Saved</h1>");
    let commands = "fill \"label=Billing city\" Oslo\nfill \"label=Shipping city\" Oslo\nfill label=Quantity 1\nfill label=Floor 1\nclick button=Save";
    let source = task(
        &site,
        SAVED,
        "Deliver to floor 1.\n\n## Inputs\n\n- Shipping city: Oslo\n- Billing city: Oslo\n- Quantity: 1",
    );
    let project = compiled(&scripted(lines(commands), success), &source);
    ends(&run(&project, &["shipping city=Rome", "billing-city=Bern", "Quantity=5"]), "ok", "");
    assert_eq!(
        site.received("POST", "/save").pop().unwrap().body,
        "Billing+city=Bern&Shipping+city=Rome&Quantity=5&Floor=1&op=save"
    );

    let vague = source.replace("Shipping city:", "From:").replace("Billing city:", "To:");
    graduate(&scripted(lines(commands), success), &vague).1["note"]
        .as_str()
        .unwrap()
        .has("fits inputs.from and inputs.to");
}

#[test]
fn a_write_is_sent_once_whatever_comes_back() {
    let (project, site, _) = profile_skill();
    let again = form(&[FIELD, SAVE].concat());
    for (reply, status, reason) in [
        (Reply::html("").after(600_000), "in_doubt", "no reply came"),
        (Reply::html("Oops").status(500), "in_doubt", "HTTP 500"),
        (Reply::html(format!("<p role=alert>Name is taken.</p>{again}")).status(422), "failed", "says: Name is taken."),
        (Reply::html(format!("<ul class=errorlist><li>Too short.</ul>{again}")), "failed", "the site says: Too short."),
    ] {
        site.reply("/save", reply).clear_log();
        let result = run(&project, &["name=Kim"]);
        ends(&result, status, reason);
        assert_eq!(site.posted("/save", "name"), ["Kim"]);
        project.read(&format!("{}/summary.md", result["trace_dir"].as_str().unwrap())).has("POST");
    }
}

#[test]
fn a_write_that_training_never_saw_is_stopped() {
    let (project, site, _) = profile_skill();
    site.page(
        "/",
        &form(&[&FIELD.replace("<input", "<input oninput=\"fetch('/wipe', { method: 'POST' })\""), SAVE].concat()),
    );
    ends(&run(&project, &["name=Kim"]), "failed", "POST /wipe was not sent");
    assert!(site.log().iter().all(|received| received.method == "GET"));
}

#[test]
fn bad_inputs_are_refused_before_a_browser_starts() {
    let (mut project, site, _) = profile_skill();
    project.set("CHROME_PATH", "/no/such/browser");
    for (arguments, message) in [
        ("job", "`name` is missing or empty"),
        ("job --input name=", "missing or empty"),
        ("job --input name=a --input nmae=b", "Its inputs are: name"),
        ("jbo", "The skills are: job"),
    ] {
        project.run(&format!("run {arguments}")).exits(2).has(message);
    }
    project.write(
        "skills/job/skill.json",
        project.read("skills/job/skill.json").replace("\"version\": 2", "\"version\": 7"),
    );
    project.run("run job --input name=a").exits(2).has("format version 7");
    assert!(site.log().is_empty());
}

#[test]
fn frames_shadow_roots_dialogs_and_uploads_replay() {
    let site = nested_site();
    site.page("/inner", "<input type=file aria-label=Receipt onchange='files[0].text().then(report)'><button onclick=\"confirm('Pay 12 now?') && this.after('Paid in full')\">Pay</button>");
    let commands = lines(
        "click button=Press closed\nfill label=Card {{card}}\nupload label=Receipt {{receipt}}\nclick button=Pay\ndialog accept",
    );
    let provider = scripted(commands, success);
    let project = crate::with_task(
        &provider,
        &task(&site, "checks:\n  - text: Paid in full", "Pay.\n\n## Inputs\n\n- Card: 4242\n- Receipt: one.txt"),
    );
    project
        .write("tasks/job/one.txt", "first")
        .write("two.txt", "second")
        .run("iterate --passes 1")
        .exits(0)
        .has("replays with no model");
    site.clear_log();
    ends(&run(&project, &["card=5555", "receipt=two.txt"]), "ok", "");
    let mut reports = site.reports();
    reports.sort();
    assert_eq!(reports, ["5555", "closed", "second"]);
    project.run("run job --input card=1 --input receipt=none.txt").exits(2).has("must name a file");
}

#[test]
fn a_skill_can_be_called_by_the_agent_and_by_another_skill() {
    let (mut project, site, _) = profile_skill();
    site.page("/save", "<h1>Saved</h1><a href=/badge>Badge</a>").page("/badge", "<h1>Your badge</h1>");
    let provider = scripted(lines("skill job name={{person}}\nclick link=Badge"), success);
    project = project.with_model(&provider);
    project.write(
        "tasks/badge/task.md",
        task(&site, "checks:\n  - text: Your badge", "Get a badge.\n\n## Inputs\n\n- Person: Alex Doe"),
    );
    project.run("evaluate --task badge --no-strategy").exits(1);
    project.run("iterate --task badge --passes 1").exits(0).has("replays with no model");
    let offers: Vec<_> = provider
        .asked(Role::Inner)
        .iter()
        .filter(|asked| asked.turn == 0)
        .map(|asked| asked.opening.contains("`skill job name="))
        .collect();
    assert_eq!(offers, [false, true]);
    project.run("export badge --to agents").exits(0);
    let exported = project.path("../home/.agents/skills/badge/skill.json");
    project.run(&format!("--workspace ../tmp run {} --input person=Jo", exported.display())).exits(0);
    assert_eq!(site.posted("/save", "name"), ["Alex Doe", "Jo"]);
}

#[test]
fn a_sign_that_was_there_before_the_write_proves_nothing() {
    let site = Site::start();
    let page = |names: &str| format!("<h1>Names</h1><ul>{names}</ul><form method=post action=/>{FIELD}{SAVE}</form>");
    site.route("/", move |received| match received.field("name").as_str() {
        "" | "Taken" => Reply::html(page("<li>Added Taken<li>Added Twice")),
        name => Reply::html(page(&format!("<li>Added Taken<li>Added Twice<li>Added {name}"))),
    });
    let provider = scripted(lines("fill label=Name {{name}}\nclick button=Save"), success);
    let project = compiled(&provider, &task(&site, "checks:\n  - text: Added {{name}}", NAME));
    ends(&run(&project, &["name=Twice"]), "ok", "");
    ends(&run(&project, &["name=Taken"]), "in_doubt", "before the write too");
}

#[test]
fn a_late_write_is_not_ok_until_the_site_has_taken_it() {
    let page = |ms: u32| {
        format!(
            "{FIELD}<button onclick=\"out.textContent = 'Saved'; setTimeout(() => fetch('/save', {{ method: 'POST' }}), {ms})\">Save</button><p id=out>"
        )
    };
    let site = Site::with(&page(0));
    site.page("/save", "");
    let project =
        compiled(&scripted(lines("fill label=Name {{name}}\nclick button=Save"), success), &task(&site, SAVED, NAME));
    site.page("/", &page(1500));
    ends(&run(&project, &["name=Kim"]), "ok", "");
    site.reply("/save", Reply::html("").status(500).after(500));
    ends(&run(&project, &["name=Kim"]), "in_doubt", "500");
}

#[test]
fn a_called_skill_that_stops_at_a_held_write_does_not_say_ok() {
    let (project, site, _) = profile_skill();
    let project = project.with_model(&scripted(lines("skill job name=Alex"), success));
    project.write("tasks/outer/task.md", task(&site, "writes: rehearse", "Save Alex."));
    project.run("evaluate --task outer").exits(0);
    project.read("traces/outer/latest/trace.json").has("stopped at its first write").lacks("ended ok");
    assert!(site.received("POST", "/save").is_empty());
}
