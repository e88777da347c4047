//! Compiled skills: the right result for new inputs and changed pages, or a stop. Never a wrong success.

use autobrowse_testkit::{Asked, Project, Provider, Reply, Role, Say, Site, Text};
use serde_json::{Value, json};

use crate::{compiled, graduate, lines, pages::nested_site, scripted, success, task};

const SAVED: &str = "checks:\n  - text: Saved";
const NAME: &str = "Save the name.\n\n## Inputs\n\n- Name: Robin\n\n## Output\n\n{ \"success\": true }";
const FIELD: &str = "<label for=name>Name</label><input id=name name=name>";
const SAVE: &str = "<button id=save name=op value=save>Save</button>";
const DELETE: &str = "<button id=delete name=op value=delete>Delete</button>";

fn form(inside: &str) -> String {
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
fn run(project: &Project, inputs: &[&str]) -> Value {
    let arguments: Vec<_> =
        ["run", "job"].into_iter().chain(inputs.iter().flat_map(|input| ["--input", input])).collect();
    let printed = project.run_with(&arguments);
    let result = printed.json();
    assert_eq!((printed.code == 0, &result["model_calls"]), (result["status"] == "ok", &json!(0)), "{result}");
    result
}

#[track_caller]
fn ends(result: &Value, status: &str, reason: &str) {
    assert_eq!(result["status"], status, "{result}");
    result["reason"].as_str().unwrap_or_default().has(reason);
}

fn verbs(project: &Project) -> String {
    let skill = project.read_json("skills/job/skill.json");
    skill["steps"].as_array().unwrap().iter().map(|step| step["do"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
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
    ends(&run(&project, &["name=Kim"]), "in_doubt", "does not show \"Saved\"");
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
    project.read("skills/job/skill.json").lacks("Sales");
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
    graduate(&scripted(lines(commands), success), &vague).1["note"].as_str().unwrap().has("had the same value");
}

#[test]
fn a_write_is_sent_once_whatever_comes_back() {
    let (project, site, _) = profile_skill();
    let again = form(&[FIELD, SAVE].concat());
    for (reply, status, reason) in [
        (Reply::html("").after(600_000), "in_doubt", "no reply came"),
        (Reply::html("Oops").status(500), "in_doubt", "HTTP 500"),
        (
            Reply::html(format!("<p role=alert>Name is taken.</p>{again}")).status(422),
            "failed",
            "the site says: Name is taken.",
        ),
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
fn wandering_corrections_and_second_clicks_are_dropped() {
    let site = Site::with(&format!(
        "<a href=/help>Help</a>{FIELD}<button onclick=\"fetch('/save', {{ method: 'POST', body: 'name=' + document.getElementById('name').value }}).then(() => out.textContent = 'Saved')\">Save</button><p id=out></p>"
    ));
    site.page("/help", "<h1>Help</h1><a href=/>Home</a>").page("/save", "");
    let commands = "click link=Help\nclick link=Home\nscreenshot\nhover button=Save\nclick label=Name\nfill label=Name Rbin\nfill label=Name Robin\nclick button=Save\nclick button=Save";
    let project = compiled(&scripted(lines(commands), success), &task(&site, SAVED, NAME));
    assert_eq!(verbs(&project), "open fill click");
    site.clear_log();
    ends(&run(&project, &["name=Kim"]), "ok", "");
    assert_eq!(site.posted("/save", "name"), ["Kim"]);
}

/// Lists as many items as the query says, three to a page.
fn catalogue() -> Site {
    let site = Site::with("<form action=/find><input name=q aria-label=Search><button>Find</button></form>");
    site.route("/find", |received| {
        let (total, page): (usize, usize) = (
            received.field("q").trim_start_matches("lot").parse().unwrap(),
            received.field("page").parse().unwrap_or(1),
        );
        let rows: String = (1..=total)
            .skip(3 * (page - 1))
            .take(3)
            .map(|n| format!("<li class=item><b>Item {n}</b> <i>${n},000.50</i>"))
            .collect();
        let next = if 3 * page < total {
            format!("<a href='/find?q=lot{total}&page={}'>Next ›</a>", page + 1)
        } else {
            String::new()
        };
        Reply::html(if total == 0 {
            "<p>No results.</p>".into()
        } else {
            format!("<h1>Results</h1><ul>{rows}</ul>{next}")
        })
    });
    site
}

#[test]
fn a_list_trained_on_one_page_is_read_from_none_or_five() {
    let rest = "List the items.\n\n## Inputs\n\n- Query: lot2\n\n## Output\n\n{ \"count\": 1, \"items\": [{ \"name\": \"x\", \"price\": 1.5 }] }";
    let cited = scripted(
        lines("fill label=Search {{query}} --press-enter\nextract li name=b price=i"),
        |_| json!({ "count": 2, "items": { "$from": "x1" } }),
    );
    let retyped = scripted(
        lines("fill label=Search {{query}} --press-enter"),
        |_| json!({ "items": [{ "name": "Item 1", "price": 1000.5 }, { "name": "Item 2", "price": 2000.5 }] }),
    );
    for (provider, rest) in [(cited, rest.to_owned()), (retyped, rest.replace("\"count\": 1, ", ""))] {
        let site = catalogue();
        let project = compiled(&provider, &task(&site, "checks:\n  - url: /find", &rest));
        assert_eq!(project.read_json("skills/job/certificate.json")["replays"]["passes"], 10);
        assert_eq!(run(&project, &["query=lot0"])["output"]["items"], json!([]));
        let five_pages = run(&project, &["query=lot14"])["output"].take();
        assert_eq!(
            (five_pages["items"].as_array().unwrap().len(), &five_pages["items"][13]),
            (14, &json!({ "name": "Item 14", "price": 14000.5 }))
        );
        site.page("/find", "<h1>Results</h1><div>Item 1 is now laid out otherwise</div>");
        ends(&run(&project, &["query=lot1"]), "failed", "does not say that the list is empty");
    }
}

/// Users can be searched by part of their name, and suspended.
fn users() -> Site {
    let site = Site::with("<form action=/users><input name=q aria-label=Search><button>Find</button></form>");
    site.route("/users", |received| {
        let row = |name: &&str| {
            format!(
                "<tr><td>{name}<td>{}",
                if *name == "gone" {
                    "Suspended".into()
                } else {
                    format!("<button name=user value={name}>Suspend</button>")
                }
            )
        };
        let rows: String = ["joanna", "ann.lee", "bob", "bobby", "carla", "gone"]
            .iter()
            .filter(|name| name.contains(&received.field("q")))
            .map(row)
            .collect();
        Reply::html(if rows.is_empty() {
            "<p>Nobody matches.</p>".into()
        } else {
            format!("<form method=post action=/suspend><table>{rows}</table></form>")
        })
    });
    site.page("/suspend", "<h1>Saved</h1>");
    site
}

#[test]
fn only_the_exact_row_is_taken_and_an_absent_one_is_an_outcome() {
    let site = users();
    let provider = scripted(
        |asked: &Asked| {
            lines(if asked.input("user") == "zed" {
                "fill label=Search zed --press-enter"
            } else {
                "fill label=Search {{user}} --press-enter\nclick row={{user}} >> button=Suspend"
            })(asked)
        },
        |asked| json!({ "result": if asked.latest.contains("Nobody") { "not_found" } else { "suspended" } }),
    );
    let rest = "Suspend the user. The result is suspended or not_found.\n\n## Inputs\n\n- User: bob\n\n## Output\n\n{ \"result\": \"suspended\" }";
    let project = compiled(&provider, &task(&site, "cases:\n  - inputs: { user: zed }", rest));
    site.clear_log();
    assert_eq!(run(&project, &["user=carla"])["output"], json!({ "result": "suspended" }));
    assert_eq!(run(&project, &["user=nobody"])["output"], json!({ "result": "not_found" }));
    ends(&run(&project, &["user=ann"]), "failed", "it is not on the page");
    ends(&run(&project, &["user=gone"]), "failed", "it is not on the page");
    assert_eq!(site.posted("/suspend", "user"), ["carla"]);
}

#[test]
fn banners_and_branches_are_handled_or_stop_before_any_write() {
    let banner = |button: &str| {
        format!(
            "<div style='position:fixed;inset:0;background:#fff'>Offer <button onclick='this.parentNode.remove()'>{button}</button></div>"
        )
    };
    let page = form(
        &[FIELD, "<input name=note aria-label=Note><label><input type=checkbox name=gift> Gift wrap</label>", SAVE]
            .concat(),
    );
    let site = Site::with(&(page.clone() + &banner("Got it")));
    site.page("/save", "<h1>Saved</h1>");
    let commands = |asked: &Asked| {
        let optional = [
            ("fill label=Note {{note}}\n", !asked.input("note").is_empty()),
            ("check label=Gift wrap\n", asked.input("gift") == "yes"),
        ];
        lines(&format!(
            "click button=Got it\nfill label=Name {{{{name}}}}\n{}click button=Save",
            optional.iter().filter(|(_, applies)| *applies).map(|(line, _)| *line).collect::<String>()
        ))(asked)
    };
    let front = format!("{SAVED}\ncases:\n  - inputs: {{ name: Sam, note: '', gift: no }}");
    let project = compiled(
        &scripted(commands, success),
        &task(&site, &front, "Save it.\n\n## Inputs\n\n- Name: Robin\n- Note: Ring twice\n- Gift: yes"),
    );
    site.page("/", &page).clear_log();
    ends(&run(&project, &["name=A", "gift=no", "note=Hello"]), "ok", "");
    ends(&run(&project, &["name=B", "gift=perhaps"]), "failed", "training never saw gift = \"perhaps\"");
    site.page("/", &(page.clone() + &banner("No thanks")));
    ends(&run(&project, &["name=C", "gift=Yes"]), "ok", "");
    site.page("/", &(page + &banner("Upgrade now")));
    ends(&run(&project, &["name=D", "gift=no"]), "failed", "is covered by");
    let bodies: Vec<_> = site.received("POST", "/save").into_iter().map(|received| received.body).collect();
    assert_eq!(bodies, ["name=A&note=Hello&op=save", "name=C&note=&gift=on&op=save"]);
}

#[test]
fn judgement_is_never_frozen_into_a_skill() {
    let rows = "<table><tr><td>Blue kettle<td>$30<td><button name=item value=1>Buy</button><tr><td>Red kettle<td>$20<td><button name=item value=2>Buy</button></table>";
    let site = Site::with(&form(&format!("<input name=month aria-label=Month>{rows}<p>In stock</p>{SAVE}")));
    site.page("/save", "<h1>Saved</h1><table><tr><td>Red kettle<td>$20<tr><td>Blue kettle<td>$30</table>");
    for (goal, commands, answer, why) in [
        (
            "Buy the cheapest kettle.",
            "click row=Red kettle >> button=Buy",
            json!({}),
            "picks one of several items by judgement",
        ),
        (
            "Buy the cheapest.\n\n## Inputs\n\n- Product: kettle",
            "fill label=Month kettle\nclick row=Red kettle >> button=Buy",
            json!({}),
            "by judgement",
        ),
        (
            "Save last month.",
            "fill label=Month 2026-12\nclick button=Save",
            json!({}),
            "\"2026-12\" in `fill label=Month 2026-12` comes from no input",
        ),
        ("Save.\n\n## Inputs\n\n- Colour: green", "click button=Save", json!({}), "the input `colour` is never"),
        (
            "Save, and give the lowest price.",
            "click button=Save",
            json!({ "price": 20 }),
            "the answer's `price` stands at no place",
        ),
        (
            "Save, and say if it is available.",
            "click button=Save",
            json!({ "available": true }),
            "the answer's `available`",
        ),
    ] {
        let provider = scripted(lines(commands), move |_| answer.clone());
        let (mut project, trained) = graduate(&provider, &task(&site, SAVED, goal));
        trained["note"].as_str().unwrap().has(why);
        assert!(!project.path("skills/job/skill.json").exists());
        project.read("skills/job/SKILL.md").has("This skill has no replay").has("run job --agent");
        if !goal.contains("Inputs") {
            project.run("run job").exits(2).has("Add --agent");
            assert_eq!(
                project.set("ANTHROPIC_API_KEY", Provider::KEY).run("run job --agent").exits(0).json()["model_calls"],
                2
            );
        }
    }
}

#[test]
fn worked_out_dates_and_earlier_reads_are_not_constants() {
    let site = Site::start();
    let visits = site.clone();
    site.route("/", move |_| {
        Reply::html(format!(
            "<p>Your code: C{}X</p>{}",
            500 + visits.log().len(),
            form(&format!("<input name=code aria-label=Code><input name=month aria-label=Month>{SAVE}"))
        ))
    });
    site.page("/save", "<h1>Saved</h1>");
    let commands = |asked: &Asked| {
        vec![
            format!("fill label=Code {}", asked.word_after("Your code:")),
            format!("fill label=Month {}", asked.word_after("for the month")),
            "click button=Save".into(),
        ]
    };
    let project = compiled(
        &scripted(commands, success),
        &task(&site, SAVED, "Save the code for the month {{today -1 month | %Y-%m}} now."),
    );
    site.clear_log();
    project.run("run job --today 2031-03-31").exits(0);
    assert_eq!(site.received("POST", "/save")[0].body, "code=C501X&month=2031-02&op=save");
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
        project.read("skills/job/skill.json").replace("\"version\": 1", "\"version\": 7"),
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
fn a_draft_that_does_not_replay_is_repaired_by_the_outer_model() {
    let site = Site::start();
    let visits = site.clone();
    site.page("/", "<a href=/news>News</a>").route("/news", move |_| {
        Reply::html(format!(
            "<h1>{}</h1><p>Front page</p>",
            if visits.received("GET", "/news").len() == 1 { "Storm warning" } else { "Calm again" }
        ))
    });
    let provider = Provider::start(|asked| match (asked.role, asked.turn) {
        (Role::Inner, 0) => Say::run(["click link=News"]),
        (Role::Inner, _) => Say::answer(success(asked)),
        (Role::Repair, 0) => Say::call(
            json!({ "hypothesis": "Allow anything.", "edits": [{ "old": "\"127.0.0.1\"", "new": "\"localhost\"" }] }),
        ),
        (Role::Repair, _) => Say::call(
            json!({ "hypothesis": "The headline changes.", "edits": [{ "old": "Storm warning", "new": "Front page" }] }),
        ),
        _ => Say::no_edit(),
    });
    let project = compiled(&provider, &task(&site, "checks:\n  - url: /news", "Open the news."));
    provider.asked(Role::Repair)[1].latest.has("changes more than its steps");
    assert_eq!(project.read_json("skills/job/skill.json")["done"]["text"], "Front page");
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
    assert_eq!(site.posted("/save", "name"), ["Alex Doe", "Alex Doe", "Jo"]);
}
