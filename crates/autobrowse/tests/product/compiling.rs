//! What is drafted from a passing run, and what must not be.

use autobrowse_testkit::{Asked, Provider, Reply, Site, Text};
use serde_json::json;

use crate::{
    compiled, graduate, lines,
    replay::{FIELD, NAME, SAVE, SAVED, ends, form, run},
    scripted, success, task,
};

#[test]
fn looks_failed_commands_and_corrected_values_are_left_out() {
    let site = Site::with(&format!(
        "<a href=/help>Help</a>{FIELD}<button onclick=\"fetch('/save', {{ method: 'POST', body: 'name=' + document.getElementById('name').value }}).then(() => out.textContent = 'Saved')\">Save</button><p id=out></p>"
    ));
    site.page("/help", "<h1>Help</h1><a href=/>Home</a>").page("/save", "");
    let commands = "screenshot\nget text button=Save\nfill label=Name Rbin\nsnapshot\nfill label=Name Robin\nclick button=Save\nclick link=Missing";
    let project = compiled(&scripted(lines(commands), success), &task(&site, SAVED, NAME));
    project.read("skills/job/skill.js").has("page.open();\n  await page.fill(\"label=Name\", inputs.name);\n  await page.click(\"button=Save\");\n  return {};");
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
        assert_eq!(run(&project, &["query=lot0"])["output"]["items"], json!([]));
        let five_pages = run(&project, &["query=lot14"])["output"].take();
        assert_eq!(
            (five_pages["items"].as_array().unwrap().len(), &five_pages["items"][13]),
            (14, &json!({ "name": "Item 14", "price": 14000.5 }))
        );
        site.page("/find", "<h1>Results</h1><ul hidden><li class=item><b>Late</b> <i>2</i></ul><script>setTimeout(() => (document.querySelector('ul').hidden = false), 900)</script>");
        assert_eq!(run(&project, &["query=lot1"])["output"]["items"], json!([{ "name": "Late", "price": 2 }]));
        site.page("/find", "<h1>Results</h1><div>Item 1 is now laid out otherwise. We share nothing.</div><footer>No data is sold.</footer>");
        ends(&run(&project, &["query=lot1"]), "failed", "waited in vain until a row matches");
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
    ends(&run(&project, &["user=ann"]), "failed", "waited in vain");
    ends(&run(&project, &["user=gone"]), "failed", "waited in vain");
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
    ends(&run(&project, &["name=B", "gift=perhaps"]), "failed", "no case had this value of `gift`");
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
        ("Buy the cheapest kettle.", "click row=Red kettle >> button=Buy", json!({}), "the record to choose"),
        (
            "Buy the cheapest.\n\n## Inputs\n\n- Product: kettle",
            "fill label=Month kettle\nclick row=Red kettle >> button=Buy",
            json!({}),
            "the record to choose",
        ),
        (
            "Save last month.",
            "fill label=Month 2026-12\nclick button=Save",
            json!({}),
            "say how to find what is entered in textbox \"Month\"",
        ),
        ("Save.\n\n## Inputs\n\n- Colour: green", "click button=Save", json!({}), "what the input `colour` is for"),
        ("Save, and give the lowest price.", "click button=Save", json!({ "price": 20 }), "the answer's `price`"),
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
        project
            .read("skills/job/SKILL.md")
            .has("This skill has no program")
            .has("run job --agent")
            .lacks("todo")
            .lacks("Red kettle")
            .lacks("2026-12");
        if !goal.contains("Inputs") {
            project.run("run job").exits(2).has("Add --agent");
            assert_eq!(
                project.set("ANTHROPIC_API_KEY", Provider::KEY).run("run job --agent").exits(0).json()["status"],
                "ok"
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
fn a_cell_is_read_from_its_column_wherever_that_stands() {
    let table = |columns: [usize; 3]| {
        let row =
            |tag: &str, cells: [&str; 3]| format!("<tr>{}", columns.map(|at| format!("<{tag}>{}", cells[at])).concat());
        format!(
            "<h1>In the store</h1><table>{}{}{}</table>",
            row("th", ["Item", "Left", "Sold"]),
            row("td", ["Lamp", "41", "17"]),
            row("td", ["Desk", "52", "28"])
        )
    };
    let site = Site::with("<a href=/stock>Stock</a>");
    site.page("/stock", &table([0, 1, 2]));
    let provider = scripted(lines("click link=Stock"), |_| json!({ "left": 41 }));
    let rest = "How many are left?\n\n## Inputs\n\n- Item: Lamp\n\n## Output\n\n{ \"left\": 1 }";
    let project = compiled(&provider, &task(&site, "checks:\n  - url: /stock", rest));
    site.page("/stock", &table([2, 0, 1]));
    assert_eq!(run(&project, &["item=Desk"])["output"]["left"], 52);
}
