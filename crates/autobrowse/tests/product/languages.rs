//! Nothing that decides a result depends on English.

use autobrowse_playground::Language;
use autobrowse_testkit::{
    Project, Site, Text,
    practice::{Change, Practice, period, teach},
};
use serde_json::{Value, json};

use crate::{
    project, task,
    writes::{lesson, taught_booking, theatre},
};

/// The output of a replay with no model. The inputs hold `[[phrases]]` of the site.
#[track_caller]
fn replay(project: &Project, language: Language, skill: &str, inputs: &[&str]) -> Value {
    let mut command = project.command(&["run", skill]);
    command.args(inputs.iter().map(|input| format!("--input={}", language.translate(input))));
    let mut result = autobrowse_testkit::Output::from(command.output().unwrap()).exits(0).json();
    assert_eq!((&result["status"], &result["model_calls"]), (&json!("ok"), &json!(0)));
    result["output"].take()
}

/// Teaches the four tasks by commands, and replays each with inputs that no case has. `amounts` are those of the bill
/// and of the rooms.
fn bundled_tasks_become_skills(language: Language, amounts: [Value; 2]) {
    let (mut project, site) = (project(), Practice::start(language, Change::default()));
    project.set("AUTOBROWSE_PLAYGROUND", &site.address).set("AUTOBROWSE_PASSWORD", "otter-lantern-42");
    project.run("init").exits(0);
    for name in ["library-search", "report-pothole", "water-bill"] {
        teach(&project, language, name).exits(0).has("has graduated");
    }
    // No rule explains the choice of a room, so that draft is finished as a user would.
    teach(&project, language, "book-room").exits(1).has("the record to choose");
    project.write("skills/book-room/draft.js", language.translate(include_str!("scripts/book-room.js")));
    project.run("certify book-room").exits(0);
    site.take_effects();
    let received = |effects: &[&str]| {
        assert_eq!(site.take_effects(), effects.iter().map(|effect| language.translate(effect)).collect::<Vec<_>>());
    };

    let found = replay(&project, language, "library-search", &["words=[[Gardens]]"]);
    let mut titles: Vec<_> = found["books"].as_array().unwrap().iter().map(|book| book["title"].to_string()).collect();
    titles.iter().for_each(|title| _ = title.has(language.say("Gardens")));
    titles.sort();
    titles.dedup();
    assert_eq!((titles.len(), &found["total"]), (37, &json!(37)));
    received(&[]);

    let inputs = [
        "street=[[Mill Road]]",
        "house_number=77",
        "size=[[Medium]]",
        "description=Größer als 東京ドーム",
        "email=a@example.net",
    ];
    assert_eq!(replay(&project, language, "report-pothole", &inputs)["district"], language.say("West"));
    received(&["/report/send accurate=on description=Größer als 東京ドーム email=a@example.net number=77 repair=on \
        size=[[Medium]] street=[[Mill Road]] street_id=6"]);

    let inputs = ["account_number=310022", &format!("period={}", period(language, 10))];
    let bill = replay(&project, language, "water-bill", &inputs);
    received(&["/account/bills/bill-310022-october-2026.csv"]);

    let rooms = replay(&project, language, "book-room", &["dates=2027-06-02, 2027-06-06, 2027-06-03", "people=15"]);
    received(&["/rooms/book date=2027-06-02 people=15 room=4", "/rooms/book date=2027-06-03 people=15 room=3"]);
    assert_eq!(rooms["bookings"][1]["date"], "2027-06-03");
    assert_eq!([&bill["amount"], &rooms["total"]], amounts.each_ref());
}

#[test]
fn the_bundled_tasks_become_skills_in_german() {
    bundled_tasks_become_skills(Language::German, [json!(41.84), json!(88.9)]);
}

#[test]
fn the_bundled_tasks_become_skills_in_japanese() {
    bundled_tasks_become_skills(Language::Japanese, [json!(4184), json!(8890)]);
}

#[test]
fn a_banner_is_closed_in_any_language_and_never_agreed_to() {
    let form = "<form method=post action=/book><input name=guest aria-label=Guest><button>Book</button></form>";
    let site = theatre(form);
    let project = taught_booking(&site);
    let agrees = |name: &str| format!("<button onclick=\"report('agreed'); this.parentNode.remove()\">{name}</button>");
    let closes = |more: &str, name: &str| format!("<button {more} onclick=this.parentNode.remove()>{name}</button>");
    for (buttons, status) in [
        (agrees("Alle akzeptieren") + &closes("", "Ablehnen"), "ok"),
        (agrees("同意する") + &closes("", "閉じる"), "ok"),
        (agrees("Hyväksy") + &closes("id=reject-all", "Hylkää"), "ok"),
        (agrees("Hyväksy") + &closes("", "<svg width=9 height=9></svg>"), "ok"),
        (agrees("Hyväksy"), "failed"),
        (agrees("Accept all"), "failed"),
    ] {
        site.page("/", &format!("{form}<div style='position:fixed;inset:0;background:#fff'>Cookies {buttons}</div>"));
        assert_eq!(project.run("run job --input guest=Noor").json()["status"], status, "{buttons}");
    }
    assert_eq!((site.posted("/book", "guest").len(), site.reports().len()), (5, 0));
}

#[test]
fn a_form_is_a_sign_in_only_if_nothing_else_may_be_meant() {
    let fields = "<input name=user aria-label=User><input type=password name=key aria-label=Key>";
    for (action, buttons, is_sign_in) in [
        ("/session", "<button id=go>ログイン</button>", true),
        ("/login", "<button id=go>Kirjaudu</button>", true),
        ("/session", "<button id=go>Anmelden und bezahlen</button>", false),
        ("/login/erase", "<button id=go>Konto löschen</button>", false),
        ("/login", "<button>Anmelden</button><button id=go>新規登録</button>", false),
    ] {
        let site = Site::with(&format!("<form method=post action={action}>{fields}{buttons}</form>"));
        site.page(action, "<h1>Willkommen</h1>");
        let project = project();
        project.write("tasks/job/task.md", task(&site, "", "Go in.\n\n## Inputs\n\n- Password: plum-tree-41"));
        let printed =
            lesson(&project, 1, &["fill-secret label=Key password", "click #go"], &json!({ "success": true }));
        assert_eq!(printed.as_ref().contains("signIn("), is_sign_in, "{buttons} to {action}: {}", printed.as_ref());
    }
}

#[test]
fn a_button_that_writes_heals_into_no_graver_one_in_any_language() {
    let form = |name: &str| {
        format!(
            "<h1>Theatre</h1><form method=post action=/book><input name=guest aria-label=Guest><button>{name}</button></form>"
        )
    };
    let site = theatre(&form("Book"));
    let project = taught_booking(&site);
    for (language, name, status) in [
        ("de", "Buchung löschen", "failed"),
        ("ja", "予約を削除する", "failed"),
        ("fi", "Poista varaus", "failed"),
        ("de", "Buchen", "ok"),
    ] {
        site.page("/", &format!("<html lang={language}>{}", form(name)));
        assert_eq!(project.run("run job --input guest=Noor").json()["status"], status, "{name}");
    }
}
